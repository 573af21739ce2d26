"""Works out what a new, resumed or rescored run already has, and what it still has to ask."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from data_contracts.errors import OpenFarmError, UsageError
from data_contracts.support.console import say
from evals.runner.open_model import Respondent, open_model
from evals.runner.options import RunOptions
from evals.runner.saved_runs import find_run, open_tasks, read_run, reload_tasks
from evals.runner.settings import new_settings, resumed_settings
from evals.runs import folder as run_folder
from evals.runs.results import Result, RunPlan, RunSettings
from evals.runs.rollouts import Key, Rollout, Selection, make_plan, missing_rollouts, select
from evals.tasks.task import Task


@dataclass(frozen=True)
class PlannedRun:
    plan: RunPlan
    tasks: Sequence[Task]
    selection: Selection
    results: dict[Key, Result]
    rollouts: Sequence[Rollout]
    """These are still to be asked or judged."""
    model: "Respondent | None"
    """No model is opened if nothing is left to ask."""


def plan_new(options: RunOptions) -> PlannedRun:
    settings = new_settings(options)
    model = open_model(settings, options)
    defaults = settings.env_args.keys() - (options.env_args or {}).keys()
    suited = {name: value for name, value in model.default_arguments.items() if name in defaults}
    settings = settings.model_copy(update={"env_args": settings.env_args | suited})
    if settings.train_on and not model.info.is_fitted:
        raise UsageError(f"{settings.model} is not fitted here, so it cannot learn from --train-on. Leave that out.")
    tasks = open_tasks(settings)
    if settings.base_url and any(task.shows_sound for task in tasks):
        from evals.chat.requests import check_takes_audio

        check_takes_audio(settings, is_dry_run=options.dry_run, was_named=bool(options.base_url or options.model))
    selection = select(tasks, settings.num_examples)
    rollouts = missing_rollouts(selection, settings.rollouts, {})
    plan = make_plan(settings, tasks, selection, _prompts_hash(settings, tasks))
    return PlannedRun(plan, tasks, selection, {}, rollouts, model)


def plan_resumed(options: RunOptions, folder: Path) -> PlannedRun:
    earlier, saved = run_folder.read_plan(folder), run_folder.read_results(folder)
    settings = resumed_settings(options, earlier.settings, saved)
    tasks = reload_tasks(earlier.model_copy(update={"settings": settings}))
    selection = select(tasks, settings.num_examples)
    plan = make_plan(settings, tasks, selection, _prompts_hash(settings, tasks))
    plan = plan.model_copy(update={"model": earlier.model, "rescored_from": earlier.rescored_from})
    if len(selection) < sum(earlier.rows.values()):
        raise OpenFarmError(f"The run has {sum(earlier.rows.values()):,} rows. A resumed run may only grow.")
    _require_same_prompts(plan.prompts_sha256, earlier)
    if settings.base_url != earlier.settings.base_url:
        say(f"warning: the run began at {earlier.settings.base_url}. The new endpoint must serve the same model.")
    # Results of format 1 name no site.
    sites = {(task.info.name, example.id): example.site for task, example in selection}
    results = {result.key: result.model_copy(update={"site": sites.get(result.key[:2])}) for result in saved}
    rollouts = missing_rollouts(selection, settings.rollouts, results)
    model = open_model(settings, options, earlier.model) if rollouts else None
    return PlannedRun(plan, tasks, selection, results, rollouts, model)


def plan_rescored(options: RunOptions, source: Path) -> PlannedRun:
    from evals.chat.tasks import chat_task
    from evals.runner.rescoring import rescored_results, rescored_settings

    folder = find_run(source)
    if options.output is None or options.output.resolve().is_relative_to(folder):
        raise UsageError(f"--rescore leaves {source} as it is. Name a new folder outside it with -o.")
    earlier, saved = read_run(folder)
    given = options.env_args or {}
    settings = rescored_settings(earlier.settings, given)
    _require_same_prompts(_prompts_hash(earlier.settings, reload_tasks(earlier)), earlier)
    tasks = reload_tasks(earlier.model_copy(update={"settings": settings}))
    selection = select(tasks, settings.num_examples)
    kept = {"model": earlier.model, "rows": earlier.rows, "rescored_from": str(folder)}
    plan = make_plan(settings, tasks, selection, _prompts_hash(settings, tasks)).model_copy(update=kept)
    rescored = list(rescored_results(earlier, saved, tasks, settings.env_args, given))
    rollouts = [
        replace(rollout, earlier=result)
        for rollout, result in rescored
        if result.status == "judge_error" and (judge := chat_task(rollout.task).judge) and judge.model
    ]
    model = open_model(settings, options, earlier.model) if rollouts else None
    return PlannedRun(plan, tasks, selection, {result.key: result for _, result in rescored}, rollouts, model)


def _prompts_hash(settings: RunSettings, tasks: Sequence[Task]) -> str:
    if not settings.base_url:
        return ""
    from evals.chat.requests import prompts_hash

    return prompts_hash(tasks)


def _require_same_prompts(prompts_sha256: str, earlier: RunPlan) -> None:
    if prompts_sha256 and prompts_sha256 != earlier.prompts_sha256:
        raise OpenFarmError(
            f"The prompts are not those that the run began with, under version {earlier.package_version}. "
            "Use that version, or start a new run."
        )
