"""Two runs, compared row by row. Differences are the first run's score minus the second's."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field

from data_contracts.errors import OpenFarmError, list_some
from data_contracts.support.effective_groups import MIN_EFFECTIVE_GROUPS
from data_contracts.support.stored import Frozen
from evals.runner.saved_runs import flat_settings, read_run, run_folder, run_names
from evals.runs.results import Result, RunPlan
from evals.scores.answers import answers_of
from evals.scores.intervals import Interval, Jackknife
from evals.scores.metrics import headline_metric, measure
from evals.scores.sentences import METRIC_NAMES, count_groups, counted, lead_sentence
from evals.scores.summary import Estimate
from evals.scores.warnings import too_few_groups
from evals.tasks.task import TaskInfo


class Difference(Frozen):
    first: float
    second: float
    difference: float
    interval: Interval | None


class TaskComparison(Frozen):
    rows: int = Field(description="Rows that both runs scored")
    groups: int
    effective_groups: float
    headline: str
    sentence: str
    metrics: dict[str, Difference]
    notes: tuple[str, ...]


class Comparison(Frozen):
    format_version: int = 1
    first: str
    second: str
    synthetic: bool
    tasks: dict[str, TaskComparison]
    differing_settings: dict[str, tuple[Any, Any]]


class _Side(NamedTuple):
    name: str
    plan: RunPlan
    results: Sequence[Result]


def compare_runs(first_path: Path, second_path: Path) -> Comparison:
    folders = run_folder(first_path), run_folder(second_path)
    saved = {folder: read_run(folder) for folder in folders}
    names = dict(zip(saved, run_names({folder: plan for folder, (plan, _) in saved.items()}), strict=True))
    first, second = (_Side(names[folder], *saved[folder]) for folder in folders)
    if mismatches := list(_mismatches(first.plan, second.plan)):
        raise OpenFarmError(
            f"{first_path} and {second_path} cannot be compared: {'; '.join(mismatches)}. "
            "Run both models with the same task, dataset_revision and test_split."
        )
    ours, theirs = _settings(first.plan), _settings(second.plan)
    return Comparison(
        first=first.name,
        second=second.name,
        synthetic=any(info.dataset.synthetic for info in first.plan.tasks),
        tasks={info.name: _compare_task(info, first, second) for info in first.plan.tasks},
        differing_settings={
            name: (ours.get(name), theirs.get(name)) for name in ours | theirs if ours.get(name) != theirs.get(name)
        },
    )


def _mismatches(first: RunPlan, second: RunPlan) -> Iterator[str]:
    ours, theirs = ({info.name: info for info in plan.tasks} for plan in (first, second))
    if ours.keys() != theirs.keys():
        yield f"they scored different tasks ({list_some(ours)} against {list_some(theirs)})"
        return
    for name, own in ours.items():
        other = theirs[name]
        if own.dataset.identity != other.dataset.identity:
            revisions = " against ".join(f"{info.dataset.id}@{info.dataset.revision[:12]}" for info in (own, other))
            yield f"{name} was read at different revisions ({revisions})"
        if own.split != other.split:
            yield f"{name} was scored on different splits ({own.split} against {other.split})"
        if own.labels != other.labels:
            yield f"{name} has different labels in them"


def _settings(plan: RunPlan) -> dict[str, Any]:
    return flat_settings(plan) | {"package_version": plan.package_version, "prompts_sha256": plan.prompts_sha256}


def _compare_task(info: TaskInfo, first: _Side, second: _Side) -> TaskComparison:
    scored = [[r for r in side.results if r.task == info.name and r.scored] for side in (first, second)]
    rows = [{result.id: (result.group_id, result.target) for result in results} for results in scored]
    common = rows[0].keys() & rows[1].keys()
    if not common:
        raise OpenFarmError(
            f"The runs have no scored row of {info.name} in common. Finish them with --resume, "
            "or run both with the same seed and number of rows."
        )
    if changed := sorted(row for row in common if rows[0][row] != rows[1][row]):
        raise OpenFarmError(
            f"The runs disagree on the group or true label of {list_some(changed)}. Run one of them again."
        )
    shared = [[result for result in results if result.id in common] for results in scored]
    answers = [answers_of(info, results) for results in shared]
    jackknife = Jackknife(answers[0])
    ours, theirs = map(measure, answers)
    metrics = {
        name: Difference(
            first=ours[name].values[0],
            second=theirs[name].values[0],
            difference=difference,
            interval=jackknife.difference(ours[name], theirs[name]),
        )
        for name in METRIC_NAMES
        if name in ours and name in theirs
        if not math.isnan(difference := ours[name].values[0] - theirs[name].values[0])
    }

    notes = []
    for side, results in zip((first, second), scored, strict=True):
        if len(results) < side.plan.rows[info.name] * side.plan.settings.rollouts:
            notes.append(f"{side.name} is incomplete.")
    for side, results in zip((first, second), shared, strict=True):
        if lost := sum(result.status in ("invalid", "truncated") for result in results):
            notes.append(
                f"{lost:,} of {counted(len(results), 'reply', 'replies')} of {side.name} were invalid or truncated, "
                "and count as wrong."
            )
    if rows[0].keys() != rows[1].keys():
        notes.append(
            f"Only the {counted(len(common), 'row')} that the runs have in common are used, "
            f"of {len(rows[0]):,} scored in the first and {len(rows[1]):,} in the second."
        )
    if jackknife.effective_groups < MIN_EFFECTIVE_GROUPS:
        notes.append(too_few_groups(answers[0].groups, jackknife.effective_groups, info.group_unit))

    headline = headline_metric(info.kind)
    lead = Estimate(value=metrics[headline].difference, interval=metrics[headline].interval)
    extent = f"{counted(len(common), 'row')} from {count_groups(answers[0].groups, info.group_unit)}"
    return TaskComparison(
        rows=len(common),
        groups=answers[0].groups,
        effective_groups=jackknife.effective_groups,
        headline=headline,
        sentence=f"On {info.name} ({extent}), {lead_sentence(first.name, second.name, headline, lead)}",
        metrics=metrics,
        notes=tuple(notes),
    )
