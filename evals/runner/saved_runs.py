"""Saved runs, read back. Their data is used if it is still at hand, and is never needed for the scores."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from data_contracts.errors import OpenFarmError, list_some
from data_contracts.support.console import say
from data_contracts.support.files import write_atomically
from data_contracts.support.stored import to_json
from evals.environments import load_tasks
from evals.runner.verifiers_runs import read_verifiers_run
from evals.runs.folder import PLAN_FILE, SUMMARY_FILE, read_plan, read_results
from evals.runs.results import Result, RunPlan
from evals.scores.baseline_answers import BASELINES_FILE, BaselineAnswers, fit_baselines, read_answers
from evals.scores.summarize import summarize
from evals.scores.summary import Summary
from evals.tasks.rewards import ScoredTask
from evals.tasks.task import Task


@dataclass(frozen=True)
class Run:
    folder: Path
    plan: RunPlan
    results: Sequence[Result]
    summary: Summary
    tasks: Sequence[Task] = ()
    """Empty if the data is not at hand."""


def run_folder(path: Path) -> Path:
    """People name a run by a file in it as often as by the folder."""
    if not path.exists():
        raise OpenFarmError(f"{path} does not exist. Name the folder that a run printed.")
    return (path.parent if path.is_file() else path).resolve()


def read_run(folder: Path) -> tuple[RunPlan, list[Result]]:
    if (metadata := folder / "metadata.json").is_file() and not (folder / PLAN_FILE).exists():
        return read_verifiers_run(metadata)
    plan, results = read_plan(folder), read_results(folder)
    if strangers := {result.task for result in results} - {info.name for info in plan.tasks}:
        raise OpenFarmError(
            f"{folder} holds results of {list_some(sorted(strangers))}, which its run did not ask for. "
            "Keep each run's results in its own folder, and name all the folders."
        )
    return plan, results


def load_runs(paths: Sequence[Path], *, with_data: bool) -> list[Run]:
    runs = []
    loaded: dict[str, Sequence[Task]] = {}
    for folder in dict.fromkeys(map(run_folder, paths)):
        plan, results = read_run(folder)
        kept = folder / BASELINES_FILE
        baselines = read_answers(kept) if kept.exists() else BaselineAnswers()
        # A killed run has no baselines yet, and a killed resume has them for only some of its rows.
        refit = not baselines.cover(results)
        tasks: Sequence[Task] = ()
        if with_data or refit:
            key = repr((plan.settings.environment, plan.settings.env_args, plan.tasks))
            if key not in loaded:
                loaded[key] = _tasks_at_hand(folder, plan)
            tasks = loaded[key]
        if refit and tasks:
            baselines = fit_baselines(plan, results, tasks)
        runs.append(Run(folder, plan, results, summarize(plan, results, baselines), tasks))
    return runs


def finish_run(folder: Path, tasks: Sequence[Task]) -> Run:
    """Score what the folder holds, complete or not, and write the baselines' answers and the summary."""
    plan, results = read_plan(folder), read_results(folder)
    baselines = fit_baselines(plan, results, tasks)
    write_atomically(folder / BASELINES_FILE, to_json(baselines))
    summary = summarize(plan, results, baselines)
    write_atomically(folder / SUMMARY_FILE, summary.model_dump_json(indent=1) + "\n")
    return Run(folder, plan, results, summary, tasks)


def reload_tasks(plan: RunPlan) -> list[ScoredTask]:
    return load_tasks(
        plan.settings.environment, plan.settings.env_args, sample=plan.settings.sample, recorded=plan.tasks
    )


def _tasks_at_hand(folder: Path, plan: RunPlan) -> Sequence[Task]:
    try:
        return reload_tasks(plan)
    except (OpenFarmError, OSError) as error:
        say(f"warning: going on without the data of {folder}, so without its prompts and media. {error}")
        return ()


def flat_settings(plan: RunPlan) -> dict[str, Any]:
    settings = plan.settings.model_dump(exclude={"env_args"})
    return settings | {f"env_args.{name}": value for name, value in plan.settings.env_args.items()}


def run_names(plans: Mapping[Path, RunPlan]) -> list[str]:
    """Each run's model, and what tells it from that model's other runs on its tasks: settings, or else its folder."""
    folders = Counter(folder.name for folder in plans)
    names = []
    for folder, plan in plans.items():
        own = flat_settings(plan)
        alike = [
            flat_settings(other)
            for other in plans.values()
            if other.settings.model == plan.settings.model and other.rows.keys() & plan.rows.keys()
        ]
        differing = [
            name
            for name, value in own.items()
            if value is not None and len(str(value)) <= 20 and any(other.get(name) != value for other in alike)
        ][:3]
        details = [f"{name.removeprefix('env_args.')}={own[name]}" for name in differing]
        if sum(all(other.get(name) == own[name] for name in differing) for other in alike) > 1:
            details.append(folder.name if folders[folder.name] == 1 else str(folder))
        names.append(plan.settings.model + (f" ({', '.join(details)})" if details else ""))
    return names
