"""One run, from its options to its summary."""

import re
import secrets
import shlex
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from data_contracts.errors import OpenFarmError
from data_contracts.support import settings as state
from data_contracts.support.console import confirm, printable, say
from evals.environments import load_tasks
from evals.models.model import Model
from evals.runner.open_model import open_model
from evals.runner.options import RunOptions
from evals.runner.plan import announce, count_requests, dry_run
from evals.runner.saved_runs import Run, finish_run, reload_tasks
from evals.runner.settings import new_settings, resumed_settings
from evals.runs import folder as run_folder
from evals.runs.folder import REPORT_FILE, SUMMARY_FILE
from evals.runs.results import Result, RunPlan
from evals.runs.rollouts import Key, Rollout, Selection, make_plan, missing_rollouts, select
from evals.tasks.rewards import ScoredTask

CONFIRM_ABOVE = 500


@dataclass(frozen=True)
class PlannedRun:
    plan: RunPlan
    tasks: Sequence[ScoredTask]
    selection: Selection
    results: dict[Key, Result]
    rollouts: Sequence[Rollout]
    """Those that have no scored result yet."""
    model: Model | None
    """None if nothing is left to ask."""


def run(options: RunOptions, write_report: Callable[[Run], None]) -> Run | None:
    """The scored run, complete or not. None after a dry run."""
    with ExitStack() as stack:
        if options.resume:
            run_folder.read_plan(options.resume)  # says so if it is no run, before anything is put there
            stack.enter_context(run_folder.locked(options.resume))
        planned = _plan_resumed(options, options.resume) if options.resume else _plan_new(options)
        requests = count_requests(planned.plan.settings, planned.rollouts)
        announce(planned.plan, planned.selection, requests)
        if options.dry_run:
            print(printable(dry_run(planned.rollouts, requests)))
            return None
        if options.output and not options.resume:
            _require_unused(options.output)
        if planned.model:
            planned.model.prepare(planned.rollouts)
        is_bounded = options.num_examples or planned.plan.settings.num_examples
        if requests.remote > CONFIRM_ABOVE and not (options.yes or is_bounded):
            _require_consent(requests.remote)
        folder = (options.resume or options.output or _fresh_folder(planned.plan)).absolute()
        if not options.resume:
            stack.enter_context(run_folder.locked(folder))
            _require_unused(folder)  # again, now that no other run can be about to use it
        return _execute(options, folder, planned, write_report)


def _plan_new(options: RunOptions) -> PlannedRun:
    settings = new_settings(options)
    model = open_model(settings, options)
    defaults = settings.env_args.keys() - (options.env_args or {}).keys()
    suited = {name: value for name, value in model.default_arguments.items() if name in defaults}
    settings = settings.model_copy(update={"env_args": settings.env_args | suited})
    tasks = load_tasks(settings.environment, settings.env_args, sample=settings.sample)
    selection = select(tasks, settings.num_examples)
    rollouts = missing_rollouts(selection, settings.rollouts, {})
    return PlannedRun(make_plan(settings, tasks, selection), tasks, selection, {}, rollouts, model)


def _plan_resumed(options: RunOptions, folder: Path) -> PlannedRun:
    earlier, saved = run_folder.read_plan(folder), run_folder.read_results(folder)
    settings = resumed_settings(options, earlier.settings, saved)
    tasks = reload_tasks(earlier.model_copy(update={"settings": settings}))
    selection = select(tasks, settings.num_examples)
    plan = make_plan(settings, tasks, selection).model_copy(update={"model": earlier.model})
    if len(selection) < sum(earlier.rows.values()):
        raise OpenFarmError(f"The run has {sum(earlier.rows.values()):,} rows. A resumed run may only grow.")
    if plan.prompts_sha256 != earlier.prompts_sha256:
        raise OpenFarmError(
            f"The prompts are not those that the run began with, under version {earlier.package_version}. "
            "Resume it with that version, or start a new run."
        )
    if settings.base_url != earlier.settings.base_url:
        say(f"warning: the run began at {earlier.settings.base_url}. The new endpoint must serve the same model.")
    # Results of format 1 name no site.
    sites = {(task.info.name, example.id): example.site for task, example in selection}
    results = {result.key: result.model_copy(update={"site": sites.get(result.key[:2])}) for result in saved}
    rollouts = missing_rollouts(selection, settings.rollouts, results)
    model = open_model(settings, options, earlier.model) if rollouts else None
    return PlannedRun(plan, tasks, selection, results, rollouts, model)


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


def _execute(options: RunOptions, folder: Path, planned: PlannedRun, write_report: Callable[[Run], None]) -> Run:
    say(f"Run folder: {folder}")
    for outdated in (SUMMARY_FILE, REPORT_FILE):
        (folder / outdated).unlink(missing_ok=True)
    _write_plan(folder, planned)
    run_folder.mark_releases_used(folder, planned.plan)
    run_folder.write_results(folder, planned.results.values())  # drops a line that a kill left unfinished
    try:
        if stopped := _answer_into(folder, planned):
            say(stopped)
        _write_plan(folder, planned)
        run_folder.write_results(folder, (planned.results[key] for key in sorted(planned.results)))
        finished = finish_run(folder, planned.tasks)
        write_report(finished)
    except (OSError, KeyboardInterrupt):
        say(f"The replies so far are saved. {_how_to_resume(options, folder)}")
        raise
    if not finished.summary.complete:
        failures = Counter(result.error for result in finished.results if not result.scored)
        for error, times in [] if stopped else failures.most_common(3):
            say(f"{times:,} failed with: {error}")
        if stopped and not options.resume and all(result.status == "error" for result in finished.results):
            say("No reply has come, so there is nothing to resume. Run the command again, with any correction.")
        elif planned.model and planned.model.info.kind == "probe":
            say("The run is incomplete. Add the missing embeddings, and start a new run.")
        else:
            say(f"The run is incomplete. {_how_to_resume(options, folder)}")
    return finished


def _write_plan(folder: Path, planned: PlannedRun) -> None:
    model = planned.model.info if planned.model else planned.plan.model
    run_folder.write_plan(folder, planned.plan.model_copy(update={"model": model}))


def _answer_into(folder: Path, planned: PlannedRun) -> str | None:
    """Returns why the run stopped early, if it did. What has arrived by then is still scored."""
    with closing(run_folder.Journal(folder)) as journal:

        def record(result: Result) -> None:
            planned.results[result.key] = result
            journal.add(result)

        try:
            if planned.model:
                planned.model.answer(planned.rollouts, record)
        except KeyboardInterrupt:
            return "Interrupted. Scoring the replies so far."
        except OpenFarmError as error:
            return f"error: {error}"
    return None


def _how_to_resume(options: RunOptions, folder: Path) -> str:
    key = ["-k", options.api_key_var] if options.api_key_var else []
    return f"Continue with: python -m evals.run {shlex.join(['--resume', str(folder), *key])}"
