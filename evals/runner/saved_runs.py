"""Reads saved runs back. Their data is used if it is still at hand, and is never needed for the scores."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from data_contracts.errors import OpenFarmError, list_some
from data_contracts.support.console import say
from data_contracts.support.files import write_atomically
from data_contracts.support.stored import from_json, to_json
from evals.environments import load_tasks
from evals.runs.folder import MODEL_FILE, PLAN_FILE, REPORT_FILE, RESULTS_FILE, SUMMARY_FILE, read_plan, read_results
from evals.runs.results import Result, RunPlan, RunSettings
from evals.runs.shareable import shareable
from evals.scores.baseline_answers import BASELINES_FILE, BaselineAnswers, fit_baselines
from evals.scores.sentences import setting_phrase
from evals.scores.summarize import summarize
from evals.scores.summary import Summary
from evals.tasks.task import Task, TaskInfo

_VERIFIERS_FILE = "metadata.json"
_FILES_OF_A_RUN = (PLAN_FILE, RESULTS_FILE, SUMMARY_FILE, REPORT_FILE, BASELINES_FILE, MODEL_FILE, _VERIFIERS_FILE)
_MOST_SETTINGS_IN_A_NAME = 3


@dataclass(frozen=True)
class Run:
    folder: Path
    plan: RunPlan
    """This holds no full path, as reports show it."""
    results: Sequence[Result]
    summary: Summary
    tasks: Sequence[Task] = ()
    """There are no tasks if the data is not at hand."""
    baselines: BaselineAnswers = field(default_factory=BaselineAnswers)


def find_run(path: Path) -> Path:
    """Return a run's folder, given that folder or a file in it."""
    if not path.exists():
        raise OpenFarmError(f"{path} does not exist. Name the folder that a run printed.")
    if not path.is_file():
        return path.resolve()
    if path.name in _FILES_OF_A_RUN and any(path.with_name(name).exists() for name in (PLAN_FILE, _VERIFIERS_FILE)):
        return path.parent.resolve()
    flag = "--embeddings" if path.suffix.lower() == ".npz" else "--predictions"
    raise OpenFarmError(
        f"{path} is a file, not a run. If it holds a model's {flag[2:]}, score it first with "
        f"`python -m evals.run DATASET {flag} {path}`, then name the folder that this prints."
    )


def read_run(folder: Path) -> tuple[RunPlan, list[Result]]:
    if (metadata := folder / _VERIFIERS_FILE).is_file() and not (folder / PLAN_FILE).exists():
        from evals.chat.verifiers_runs import read_verifiers_run

        return read_verifiers_run(metadata)
    plan, results = read_plan(folder), read_results(folder)
    if strangers := {result.task for result in results} - {info.name for info in plan.tasks}:
        raise OpenFarmError(
            f"{folder} holds results of {list_some(sorted(strangers))}, which its run did not ask for. "
            "Keep each run's results in its own folder, and name all the folders."
        )
    return plan, results


def load_runs(paths: Sequence[Path]) -> list[Run]:
    runs = []
    loaded: dict[str, Sequence[Task]] = {}
    for folder in dict.fromkeys(map(find_run, paths)):
        plan, results = read_run(folder)
        kept, remedy = folder / BASELINES_FILE, "Delete it, and the baselines are fitted again."
        baselines = from_json(BaselineAnswers, kept.read_bytes(), kept, remedy) if kept.exists() else BaselineAnswers()
        key = repr((plan.settings.environment, plan.settings.env_args, plan.settings.label_map, plan.tasks))
        if key not in loaded:
            loaded[key] = _tasks_at_hand(folder, plan)
        results = _with_animals_and_sites(results, loaded[key])
        # A killed run has no baselines yet, and a killed resume has them for only some of its rows.
        if (tasks := loaded[key]) and not baselines.cover(results):
            baselines = fit_baselines(plan, results, tasks)
        runs.append(_scored_run(folder, plan, results, tasks, baselines))
    return runs


def finish_run(folder: Path, tasks: Sequence[Task]) -> Run:
    """Score what the folder holds, complete or not, and write the baselines' answers and the summary."""
    plan, results = read_plan(folder), _with_animals_and_sites(read_results(folder), tasks)
    baselines = fit_baselines(plan, results, tasks)
    write_atomically(folder / BASELINES_FILE, to_json(baselines))
    run = _scored_run(folder, plan, results, tasks, baselines)
    write_atomically(folder / SUMMARY_FILE, run.summary.model_dump_json(indent=1) + "\n")
    return run


def _with_animals_and_sites(results: Sequence[Result], tasks: Sequence[Task]) -> list[Result]:
    """Add each row's animal and site to the results of earlier formats, which did not record them."""
    rows = {(task.info.name, example.id): example for task in tasks for example in task.examples()}
    return [
        result.model_copy(update={"animal": row.animal, "site": row.site or result.site})
        if result.animal is None and (row := rows.get(result.key[:2]))
        else result
        for result in results
    ]


def _scored_run(
    folder: Path, plan: RunPlan, results: Sequence[Result], tasks: Sequence[Task], baselines: BaselineAnswers
) -> Run:
    shown = shareable(plan)
    return Run(folder, shown, results, summarize(shown, results, baselines), tasks, baselines)


def open_tasks(settings: RunSettings, recorded: Sequence[TaskInfo] = ()) -> list[Task]:
    return load_tasks(
        settings.environment,
        settings.env_args,
        sample=settings.sample,
        recorded=recorded,
        train_on=settings.train_on,
        label_map=settings.label_map,
    )


def reload_tasks(plan: RunPlan) -> list[Task]:
    return open_tasks(plan.settings, plan.tasks)


def _tasks_at_hand(folder: Path, plan: RunPlan) -> Sequence[Task]:
    try:
        return reload_tasks(plan)
    except (OpenFarmError, OSError) as error:
        say(f"warning: going on without the data of {folder}, so without its prompts, media and defaults. {error}")
        return ()


def resolved_plan(plan: RunPlan, tasks: Sequence[Task]) -> RunPlan:
    """Return the plan with each default argument replaced by its value, where all the tasks agree on that value."""
    env_args = dict(plan.settings.env_args)
    for name, value in env_args.items():
        values = [task.resolved_arguments.get(name, value) for task in tasks]
        if values and values.count(values[0]) == len(values):
            env_args[name] = values[0]
    return plan.model_copy(update={"settings": plan.settings.model_copy(update={"env_args": env_args})})


def flat_settings(plan: RunPlan) -> dict[str, Any]:
    settings = plan.settings.model_dump(exclude={"env_args"})
    return settings | {f"env_args.{name}": value for name, value in plan.settings.env_args.items()}


def run_names(plans: Mapping[Path, RunPlan]) -> list[str]:
    """Name each run by its title. Runs of one title also get the settings that differ, or else their folders."""
    names = {}
    for folder, plan in plans.items():
        alike = {
            other: theirs
            for other, theirs in plans.items()
            if theirs.settings.title == plan.settings.title and theirs.rows.keys() & plan.rows.keys()
        }
        details = _telling_settings(alike, plan.rows.keys())
        names[folder] = (plan.settings.title, *details[folder])
        if list(details.values()).count(details[folder]) > 1:
            is_telling = [other.name for other in alike].count(folder.name) == 1
            place = folder.name if is_telling else f"{folder.name}, run {list(alike).index(folder) + 1}"
            names[folder] += (f"folder {place}" if place == plan.settings.title else place,)
    return [f"{model} ({', '.join(details)})" if details else model for model, *details in names.values()]


def _telling_settings(plans: Mapping[Path, RunPlan], tasks: Collection[str]) -> dict[Path, tuple[str, ...]]:
    """Return, for each run, the first few settings that help to tell the runs apart."""
    settings = {}
    for folder, plan in plans.items():
        flat = {name.removeprefix("env_args."): value for name, value in flat_settings(plan).items() if name != "name"}
        release = next(info.dataset.identity[:8] for info in plan.tasks if info.name in tasks)
        settings[folder] = {"release": release, "modality": None, "test_split": None} | flat
    details: dict[Path, tuple[str, ...]] = dict.fromkeys(plans, ())
    for name in dict.fromkeys(name for flat in settings.values() for name in flat):
        longer = {folder: (*details[folder], setting_phrase(name, flat.get(name))) for folder, flat in settings.items()}
        tells_more = len(set(longer.values())) > len(set(details.values()))
        if tells_more and max(map(len, longer.values())) <= _MOST_SETTINGS_IN_A_NAME:
            details = longer
    return details
