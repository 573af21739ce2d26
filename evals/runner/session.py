"""Carries out one run, from its options to its summary."""

import re
import secrets
import shlex
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing
from datetime import datetime
from pathlib import Path

from data_contracts.errors import OpenFarmError
from data_contracts.support import settings as state
from data_contracts.support.console import confirm, printable, say
from data_contracts.support.files import write_atomically
from evals.models.threads import one_blas_thread
from evals.runner.open_model import LabelRespondent
from evals.runner.options import RunOptions
from evals.runner.planning import PlannedRun, plan_new, plan_rescored, plan_resumed
from evals.runner.saved_runs import Run, find_run, finish_run
from evals.runs import folder as run_folder
from evals.runs.folder import MODEL_FILE, REPORT_FILE, SUMMARY_FILE
from evals.runs.results import Result, RunPlan
from evals.runs.rollouts import Selection
from evals.runs.shareable import shareable
from evals.scores.sentences import counted
from evals.scores.warnings import interval_notice

CONFIRM_ABOVE = 500


def run(options: RunOptions, write_report: Callable[[Run], None]) -> Run | None:
    """Return the scored run, whether or not it is complete, or None after a dry run."""
    with ExitStack() as stack:
        if options.model_object is None:  # A user's object keeps the threads that the user gave it.
            stack.enter_context(one_blas_thread())
        if options.resume:
            _require_resumable(options.resume)
            stack.enter_context(run_folder.locked(options.resume))
            planned = plan_resumed(options, options.resume)
        else:
            planned = plan_rescored(options, options.rescore) if options.rescore else plan_new(options)
        remote_requests, work = _count_work(planned)
        _announce(planned.plan, planned.selection, work)
        if options.dry_run:
            from evals.chat.requests import readable_prompt

            prompts = [readable_prompt(first) for first in planned.rollouts[:1] if not first.has_reply]
            print(printable("\n\n".join([*prompts, f"Dry run, which asks for nothing: {work}."])))
            return None
        if options.output and not options.resume:
            _require_unused(options.output)
        if planned.model:
            planned.model.prepare(planned.rollouts)
        is_bounded = options.num_examples or planned.plan.settings.num_examples
        if remote_requests > CONFIRM_ABOVE and not (options.yes or is_bounded):
            requests = f"{remote_requests:,} requests to a remote endpoint"
            if not confirm(f"Send {requests}, which may charge for them?"):
                raise OpenFarmError(f"{requests} need a confirmation. Add --yes, or give -n.")
        folder = (options.resume or options.output or _fresh_folder(planned.plan)).absolute()
        if not options.resume:
            stack.enter_context(run_folder.locked(folder))
            _require_unused(folder)  # again, now that no other run can be about to use it
        return _execute(options, folder, planned, write_report)


def _count_work(planned: PlannedRun) -> tuple[int, str]:
    """Return how many requests may go to another machine, and a description of all that the run will ask."""
    settings = planned.plan.settings
    if settings.base_url is None:
        return 0, f"{counted(len(planned.rollouts), 'answer')} to get from {settings.model}"
    from evals.chat.requests import count_requests

    return count_requests(settings, planned.rollouts)


def _announce(plan: RunPlan, selection: Selection, work: str) -> None:
    say(f"{work}.")
    if plan.settings.max_tokens and plan.settings.base_url and not plan.rescored_from:
        say(f"Sending the token limit of {plan.settings.max_tokens:,} as max_tokens.")
    if plan.settings.sampling.get("reasoning_effort") and "reasoning_effort" not in (plan.settings.sampling_args or {}):
        say(f"{plan.settings.model} takes a temperature only without reasoning, so reasoning_effort is sent as none.")
    for info in plan.tasks:
        source = f"{info.dataset.id}@{info.dataset.revision}"
        say(f"{info.name}: {plan.rows[info.name]:,} rows of {info.split}, from {source}")
    for warning in dict.fromkeys(warning for info in plan.tasks for warning in info.dataset.warnings):
        say(f"warning: {warning}")
    for info in plan.tasks:
        if notice := interval_notice(info, [example for task, example in selection if task.info is info]):
            say(notice)


def _require_resumable(folder: Path) -> None:
    """Check that the folder is a run, before anything is put there."""
    try:
        run_folder.read_plan(folder)
    except OpenFarmError as error:
        if folder.is_dir() and any(not path.name.startswith(".") for path in folder.iterdir()):
            raise
        raise OpenFarmError(
            f"{folder} is not a run, and holds nothing to resume. A run that was stopped while it was embedding or "
            "fitting has not been saved yet: repeat its command. The embeddings that it had made are cached."
        ) from error


def _fresh_folder(plan: RunPlan) -> Path:
    subject = plan.tasks[0].name if len(plan.tasks) == 1 else plan.settings.environment
    model = re.sub(r"[^A-Za-z0-9.]+", "-", shareable(plan).settings.title)[-48:]
    return state.home() / "runs" / f"{datetime.now():%Y%m%d-%H%M%S}-{subject}-{model}-{secrets.token_hex(2)}"


def _require_unused(folder: Path) -> None:
    """Refuse a folder that holds a run, unless that run never got a reply, as with a wrong key."""
    if (folder / run_folder.PLAN_FILE).exists():
        if any(result.status != "error" for result in run_folder.read_results(folder)):
            advice = "Choose another output folder, or delete this one."
            if run_folder.read_plan(folder).model_info.kind != "python":
                advice += f" To continue it: python -m evals.run --resume {shlex.quote(str(folder))}"
            raise OpenFarmError(f"{folder} already holds a run. {advice}")
    elif taken := [
        name for name in (run_folder.RESULTS_FILE, SUMMARY_FILE, REPORT_FILE, MODEL_FILE) if (folder / name).exists()
    ]:
        raise OpenFarmError(f"{folder} already holds {taken[0]}, which a run would replace. Choose another folder.")


def _execute(options: RunOptions, folder: Path, planned: PlannedRun, write_report: Callable[[Run], None]) -> Run:
    say(f"Run folder: {folder}")
    for outdated in (SUMMARY_FILE, REPORT_FILE):
        (folder / outdated).unlink(missing_ok=True)
    _write_plan(folder, planned)
    if saved_model := _saved_model(options, planned):
        write_atomically(folder / MODEL_FILE, saved_model)
    run_folder.mark_releases_used(folder, planned.plan)
    run_folder.write_results(folder, planned.results.values())  # drops a line that a kill left unfinished
    try:
        if stopped := _answer_into(folder, planned):
            say(stopped)
        _write_plan(folder, planned)
        run_folder.write_results(folder, (planned.results[key] for key in sorted(planned.results)))
        planned.results.clear()  # They are read back next, and 60,000 take 200 MB.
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
            say(f"No reply was scored. Run the command again, with any correction. {_how_to_resume(options, folder)}")
        elif planned.model and planned.model.info.kind == "probe":
            say("The run is incomplete. Add the missing embeddings, and start a new run.")
        else:
            say(f"The run is incomplete. {_how_to_resume(options, folder)}")
    return finished


def _saved_model(options: RunOptions, planned: PlannedRun) -> bytes | None:
    """Return the model that `evals.predict` will use. It gives one label, so a run of several tasks keeps none."""
    if options.rescore and (earlier := find_run(options.rescore) / MODEL_FILE).is_file():
        return earlier.read_bytes()
    return planned.model.saved_model if isinstance(planned.model, LabelRespondent) and len(planned.tasks) == 1 else None


def _write_plan(folder: Path, planned: PlannedRun) -> None:
    model = planned.model.info if planned.model else planned.plan.model
    run_folder.write_plan(folder, planned.plan.model_copy(update={"model": model}))


def _answer_into(folder: Path, planned: PlannedRun) -> str | None:
    """Save the model's results as they arrive, and return why the run stopped early, if it did."""
    if (model := planned.model) is None:
        return None
    written = model.info
    with closing(run_folder.Journal(folder)) as journal:

        def record(result: Result) -> None:
            nonlocal written
            planned.results[result.key] = result
            journal.add(result)
            if model.info is not written:  # so that a warning outlives a kill, as the replies do
                written = model.info
                _write_plan(folder, planned)

        try:
            model.answer(planned.rollouts, record)
        except KeyboardInterrupt:
            return "Interrupted. Scoring the replies so far."
        except OpenFarmError as error:
            return f"error: {error}"
    return None


def _how_to_resume(options: RunOptions, folder: Path) -> str:
    if options.model_object is not None:
        return "An object's run cannot be resumed: call evals.evaluate again, with a new output."
    key = ["-k", options.api_key_var] if options.api_key_var else []
    return f"Continue with: python -m evals.run {shlex.join(['--resume', str(folder), *key])}"
