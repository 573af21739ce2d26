"""One `python -m evals.run`, from its flags to its table."""

import re
import secrets
import shlex
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

from data_contracts.errors import OpenFarmError
from data_contracts.support import settings as state
from data_contracts.support.console import confirm, printable, say
from evals.environments import load_tasks
from evals.models import baselines
from evals.models.endpoints import is_local, open_endpoint
from evals.runner.plan import Requests, announce, count_requests, dry_run
from evals.runner.rollouts import Key, Rollout, Selection, make_plan, missing_rollouts, select
from evals.runner.saved_runs import Run, finish_run, reload_tasks
from evals.runner.settings import new_settings, resumed_settings
from evals.runs import folder as run_folder
from evals.runs.folder import REPORT_FILE, SUMMARY_FILE
from evals.runs.results import Result, RunPlan, Usage
from evals.scores.table import format_summary
from evals.tasks.rewards import ScoredTask

CONFIRM_ABOVE = 500
Answerer = Callable[[Callable[[Result], None]], object]


@dataclass(frozen=True)
class PlannedRun:
    plan: RunPlan
    tasks: Sequence[ScoredTask]
    selection: Selection
    results: dict[Key, Result]


def run(flags: Namespace, write_report: Callable[[Run], None]) -> int:
    with ExitStack() as stack:
        if flags.resume:
            run_folder.read_plan(flags.resume)  # says so if it is no run, before anything is put there
            stack.enter_context(run_folder.locked(flags.resume))
        planned = _plan_resumed(flags) if flags.resume else _plan_new(flags)
        rollouts = missing_rollouts(planned.selection, planned.plan.settings.rollouts, planned.results)
        requests = count_requests(planned.plan.settings, rollouts)
        announce(planned.plan, planned.selection, requests)
        if flags.dry_run:
            print(printable(dry_run(rollouts, requests)))
            return 0
        if flags.output and not flags.resume:
            _require_unused(flags.output)
        answer = _answerer(flags, planned, rollouts, requests)
        folder: Path = (flags.resume or flags.output or _fresh_folder(planned.plan)).absolute()
        if not flags.resume:
            stack.enter_context(run_folder.locked(folder))
            _require_unused(folder)  # again, now that no other run can be about to use it
        return _execute(flags, folder, planned, answer, write_report)


def _plan_new(flags: Namespace) -> PlannedRun:
    settings = new_settings(flags)
    tasks = load_tasks(settings.environment, settings.env_args, sample=settings.sample)
    selection = select(tasks, settings.num_examples)
    return PlannedRun(make_plan(settings, tasks, selection), tasks, selection, {})


def _plan_resumed(flags: Namespace) -> PlannedRun:
    earlier, results = run_folder.read_plan(flags.resume), run_folder.read_results(flags.resume)
    settings = resumed_settings(flags, earlier.settings, results)
    tasks = reload_tasks(earlier.model_copy(update={"settings": settings}))
    selection = select(tasks, settings.num_examples)
    plan = make_plan(settings, tasks, selection)
    if len(selection) < sum(earlier.rows.values()):
        raise OpenFarmError(f"The run has {sum(earlier.rows.values()):,} rows. A resumed run may only grow.")
    if plan.prompts_sha256 != earlier.prompts_sha256:
        raise OpenFarmError(
            f"The prompts are not those that the run began with, under version {earlier.package_version}. "
            "Resume it with that version, or start a new run."
        )
    if settings.base_url != earlier.settings.base_url:
        say(f"warning: the run began at {earlier.settings.base_url}. The new endpoint must serve the same model.")
    return PlannedRun(plan, tasks, selection, {result.key: result for result in results})


def _answerer(flags: Namespace, planned: PlannedRun, rollouts: Sequence[Rollout], requests: Requests) -> Answerer:
    """What will answer the rollouts. All that can be refused is refused here, before the folder is touched."""
    settings = planned.plan.settings
    if settings.base_url is None or not rollouts:
        results = _baseline_results(settings.model, planned.tasks, rollouts)
        return lambda record: [*map(record, results)]
    from evals.models.chat_client import RetryPolicy
    from evals.runner.asking import Connections, ask_all

    task = planned.tasks[0]  # the tasks of an environment share their judge and their restriction
    if task.restriction and not is_local(settings.base_url):
        raise OpenFarmError(f"{settings.base_url} is not on this machine. {task.restriction}")
    external = task.judge if task.judge and task.judge.model else None
    connections = Connections(
        model=open_endpoint(settings.base_url, flags.api_key_var),
        judge=open_endpoint(external.base_url, external.key_variable) if external else None,
        judge_model=str(external.model) if external else settings.model,
        concurrency=flags.max_concurrent,
        retry_policy=RetryPolicy(flags.retries, flags.timeout),
    )
    if requests.remote > CONFIRM_ABOVE and not (flags.yes or flags.num_examples or settings.num_examples):
        _require_consent(requests.remote)
    return partial(ask_all, rollouts, settings, connections)


def _baseline_results(model: str, tasks: Sequence[ScoredTask], rollouts: Sequence[Rollout]) -> list[Result]:
    results = []
    for task in tasks:
        if own := [rollout for rollout in rollouts if rollout.task is task]:
            examples = {rollout.example.id: rollout.example for rollout in own}
            labels = dict(zip(examples, baselines.predict(model, task, list(examples.values())), strict=True))
            for rollout in own:
                reply = task.reply_naming(labels[rollout.example.id])
                results.append(rollout.answered(reply, Usage(), task.score(rollout.example, reply)))
    return results


def _require_consent(remote: int) -> None:
    if not confirm(f"Send {remote:,} requests to a remote endpoint, which may charge for them?"):
        raise OpenFarmError(f"{remote:,} requests to a remote endpoint need a confirmation. Add --yes, or give -n.")


def _fresh_folder(plan: RunPlan) -> Path:
    subject = plan.tasks[0].name if len(plan.tasks) == 1 else plan.settings.environment
    model = re.sub(r"[^A-Za-z0-9.]+", "-", plan.settings.model)[-48:]
    return state.home() / "runs" / f"{datetime.now():%Y%m%d-%H%M%S}-{subject}-{model}-{secrets.token_hex(2)}"


def _require_unused(folder: Path) -> None:
    """A run that never got a reply, as with a wrong key, may be started over."""
    if (folder / run_folder.PLAN_FILE).exists():
        if any(result.status != "error" for result in run_folder.read_results(folder)):
            raise OpenFarmError(f"{folder} already holds a run. Continue it with --resume, or choose another folder.")
    elif taken := [name for name in (run_folder.RESULTS_FILE, SUMMARY_FILE, REPORT_FILE) if (folder / name).exists()]:
        raise OpenFarmError(f"{folder} already holds {taken[0]}, which a run would replace. Choose another folder.")


def _execute(
    flags: Namespace,
    folder: Path,
    planned: PlannedRun,
    answer: Answerer,
    write_report: Callable[[Run], None],
) -> int:
    say(f"Run folder: {folder}")
    for outdated in (SUMMARY_FILE, REPORT_FILE):
        (folder / outdated).unlink(missing_ok=True)
    run_folder.write_plan(folder, planned.plan)
    run_folder.write_results(folder, planned.results.values())  # drops a line that a kill left unfinished
    try:
        if stopped := _answer_into(folder, planned.results, answer):
            say(stopped)
        run_folder.write_results(folder, (planned.results[key] for key in sorted(planned.results)))
        finished = finish_run(folder, planned.tasks)
        write_report(finished)
    except (OSError, KeyboardInterrupt):
        say(f"The replies so far are saved. {_how_to_resume(flags, folder)}")
        raise
    if any(result.scored for result in planned.results.values()):
        print(format_summary(finished.summary))
        print(printable(f"\nReport: {folder / REPORT_FILE}"))
    if not finished.summary.complete:
        failures = Counter(result.error for result in planned.results.values() if not result.scored)
        for error, times in [] if stopped else failures.most_common(3):
            say(f"{times:,} failed with: {error}")
        if stopped and not flags.resume and all(result.status == "error" for result in planned.results.values()):
            say("No reply has come, so there is nothing to resume. Run the command again, with any correction.")
        else:
            say(f"The run is incomplete. {_how_to_resume(flags, folder)}")
    return 0 if finished.summary.complete else 1


def _answer_into(folder: Path, results: dict[Key, Result], answer: Answerer) -> str | None:
    """Returns why the run stopped early, if it did. What has arrived by then is still scored."""
    with closing(run_folder.Journal(folder)) as journal:

        def record(result: Result) -> None:
            results[result.key] = result
            journal.add(result)

        try:
            answer(record)
        except KeyboardInterrupt:
            return "Interrupted. Scoring the replies so far."
        except OpenFarmError as error:
            return f"error: {error}"
    return None


def _how_to_resume(flags: Namespace, folder: Path) -> str:
    key = ["-k", flags.api_key_var] if flags.api_key_var else []
    return f"Continue with: python -m evals.run {shlex.join(['--resume', str(folder), *key])}"
