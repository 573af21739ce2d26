"""Compares two runs row by row. A difference is the first run's score minus the second's."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field
from scipy.cluster.hierarchy import DisjointSet

from data_contracts.errors import OpenFarmError, list_some
from data_contracts.support.console import format_table
from data_contracts.support.effective_groups import MIN_EFFECTIVE_GROUPS
from data_contracts.support.stored import Frozen
from evals.runner.saved_runs import find_run, flat_settings, read_run, reload_tasks, resolved_plan, run_names
from evals.runs.results import Result, RunPlan
from evals.runs.shareable import shareable
from evals.scores.answers import answers_of, scored_results
from evals.scores.intervals import Difference, Jackknife, differences
from evals.scores.metrics import METRICS, check_metric, fallback_note, undefined_metric
from evals.scores.sentences import (
    SYNTHETIC,
    brief,
    count_groups,
    counted,
    estimate_text,
    lead_sentence,
    standing,
    with_unit,
)
from evals.scores.warnings import too_few_groups
from evals.tasks.task import TaskInfo

_LONGEST_HEAD = 40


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
    differing_settings: dict[str, tuple[object, object]]


class _NamedRun(NamedTuple):
    name: str
    plan: RunPlan
    results: Sequence[Result]


def compare_runs(
    first_path: Path, second_path: Path, *, metric: str | None = None, common_rows: bool = False
) -> Comparison:
    """Compare two runs. `metric` decides which leads, and `common_rows` allows two releases of one dataset."""
    check_metric(metric)
    folders = find_run(first_path), find_run(second_path)
    saved = {folder: read_run(folder) for folder in folders}
    plans = _resolved({folder: plan for folder, (plan, _) in saved.items()})
    plans = {folder: shareable(plan) for folder, plan in plans.items()}
    names = dict(zip(saved, run_names(plans), strict=True))
    first, second = (_NamedRun(names[folder], plans[folder], saved[folder][1]) for folder in folders)
    mismatches, revisions = list(_mismatches(first.plan, second.plan)), _other_revisions(first.plan, second.plan)
    if refusals := [*(() if common_rows else revisions.values()), *mismatches]:
        advice = "Run both models with the same task, dataset_revision and test_split."
        if revisions and not common_rows:
            advice += " For two releases of one dataset, --common-rows compares the rows that both tested."
        raise OpenFarmError(f"{first_path} and {second_path} cannot be compared: {'; '.join(refusals)}. {advice}")
    tasks = {
        info.name: _compare_task(info, first, second, metric, revisions.get(info.name)) for info in first.plan.tasks
    }
    if metric and metric not in (defined := {name for task in tasks.values() for name in task.metrics}):
        raise undefined_metric(metric, tasks, defined)
    ours, theirs = _settings(first.plan), _settings(second.plan)
    return Comparison(
        first=first.name,
        second=second.name,
        synthetic=any(info.dataset.synthetic for info in (*first.plan.tasks, *second.plan.tasks)),
        tasks=tasks,
        differing_settings={
            name: (ours.get(name), theirs.get(name)) for name in ours | theirs if ours.get(name) != theirs.get(name)
        },
    )


def _resolved(plans: dict[Path, RunPlan]) -> dict[Path, RunPlan]:
    """Replace default arguments with their values, so that a default equals the same value given by name."""
    first, *others = (plan.settings.env_args for plan in plans.values())
    if any((value is None) != (other.get(name, value) is None) for other in others for name, value in first.items()):
        with suppress(OpenFarmError, OSError):
            return {folder: resolved_plan(plan, reload_tasks(plan)) for folder, plan in plans.items()}
    return plans


def _mismatches(first: RunPlan, second: RunPlan) -> Iterator[str]:
    ours, theirs = ({info.name: info for info in plan.tasks} for plan in (first, second))
    if ours.keys() != theirs.keys():
        yield f"they scored different tasks ({list_some(ours)} against {list_some(theirs)})"
        return
    for name, info in ours.items():
        other = theirs[name]
        if info.split != other.split:
            yield f"{name} was scored on different splits ({info.split} against {other.split})"
        if info.labels != other.labels:
            yield f"{name} has different labels in them"


def _other_revisions(first: RunPlan, second: RunPlan) -> dict[str, str]:
    """Return a clause for each task that the two runs read at different revisions."""
    theirs, clauses = {info.name: info.dataset for info in second.tasks}, {}
    for info in first.tasks:
        if (other := theirs.get(info.name)) and other.identity != info.dataset.identity:
            revisions = " against ".join(f"{data.id}@{data.revision[:12]}" for data in (info.dataset, other))
            clauses[info.name] = f"{info.name} was read at different revisions ({revisions})"
    return clauses


def _settings(plan: RunPlan) -> dict[str, Any]:
    return flat_settings(plan) | {"package_version": plan.package_version, "prompts_sha256": plan.prompts_sha256}


def _compare_task(
    info: TaskInfo, first: _NamedRun, second: _NamedRun, metric: str | None, other_revision: str | None
) -> TaskComparison:
    scored = [scored_results(run.results, info.name) for run in (first, second)]
    ours, theirs = ({result.id: result for result in results} for results in scored)
    common = ours.keys() & theirs.keys()
    relabelled = {row for row in common if ours[row].target != theirs[row].target}
    regrouped = {row for row in common if ours[row].group_id != theirs[row].group_id}
    if not other_revision and (changed := sorted(relabelled | regrouped)):
        raise OpenFarmError(
            f"The runs disagree on the group or true label of {list_some(changed)}. Run one of them again."
        )
    if not (common := common - relabelled):
        advice = "Finish them with --resume, or run both with the same seed and number of rows."
        raise OpenFarmError(
            f"The runs have no scored row of {info.name} in common. "
            + ("Run both models on one release." if other_revision else advice)
        )
    groups = _joined_groups({row: (ours[row].group_id, theirs[row].group_id) for row in sorted(common)})
    units = {row: {"group_id": group, "animal": ours[row].animal} for row, group in groups.items()}
    shared = [[r.model_copy(update=units[r.id]) for r in run if r.id in common] for run in scored]
    answers = [
        answers_of(info, results, is_cross_validated=run.plan.is_cross_validated(info))
        for run, results in zip((first, second), shared, strict=True)
    ]
    metrics, effective_groups = differences(*answers), Jackknife(answers[0]).effective_groups

    headline = metric if metric in metrics else info.label_kind.headline
    if headline not in metrics:
        raise undefined_metric(headline, [info.name], metrics)
    notes = list(_other_verdict(first.name, second.name, headline, metrics))
    if metric and metric != headline:
        notes.append(fallback_note(metric, info.name, headline))
    for run, results in zip((first, second), scored, strict=True):
        if len(results) < run.plan.rows[info.name] * run.plan.settings.rollouts:
            notes.append(f"{run.name} is incomplete.")
    for run, results in zip((first, second), shared, strict=True):
        if lost := sum(result.status in ("invalid", "truncated") for result in results):
            notes.append(
                f"{lost:,} of {counted(len(results), 'reply', 'replies')} of {run.name} were invalid or truncated, "
                + ("and are left out of its scores." if info.label_kind.is_measurement else "and count as wrong.")
            )
    if other_revision or ours.keys() != theirs.keys():
        notes.append(
            f"Only the {counted(len(common), 'row')} that the runs have in common are used, "
            f"of {len(ours):,} scored in the first and {len(theirs):,} in the second."
        )
    if other_revision:
        notes.append(f"{other_revision}, so the media, and the rows that a fitted model learnt from, may differ too.")
    if relabelled:
        notes.append(f"Left out, as the releases disagree on the true label: {counted(len(relabelled), 'row')}.")
    if effective_groups < MIN_EFFECTIVE_GROUPS:
        intervals = {name: found.interval for name, found in metrics.items()}
        notes.append(too_few_groups(answers[0].groups, effective_groups, info.group_unit, intervals))

    lead = lead_sentence(first.name, second.name, headline, metrics[headline].lead)
    extent = f"{counted(len(common), 'row')} from {count_groups(answers[0].groups, info.group_unit)}"
    return TaskComparison(
        rows=len(common),
        groups=answers[0].groups,
        effective_groups=effective_groups,
        headline=headline,
        sentence=f"On {info.name} ({extent}), {lead}",
        metrics=metrics,
        notes=tuple(notes),
    )


def _other_verdict(first: str, second: str, headline: str, metrics: Mapping[str, Difference]) -> Iterator[str]:
    """Yield a note if the verdict depends on whether each row or each group has one vote."""
    votes = {"balanced_accuracy": "row", "group_balanced_accuracy": "group"}
    if headline in votes and len({standing(name, metrics[name].lead) for name in votes if name in metrics}) > 1:
        (other,) = votes.keys() - {headline}
        lead = lead_sentence(first, second, other, metrics[other].lead)
        yield f"With one vote for each {votes[other]} the verdict differs: {lead}"


def _joined_groups(groups: Mapping[str, tuple[str, str]]) -> dict[str, str]:
    """Return each row's group, after merging the groups that share a row in either release."""
    joined = DisjointSet(enumerated for pair in groups.values() for enumerated in enumerate(pair))
    for pair in groups.values():
        joined.merge(*enumerate(pair))
    return {row: repr(joined[0, ours]) for row, (ours, _) in groups.items()}


def format_comparison(comparison: Comparison) -> str:
    blocks = [SYNTHETIC] if comparison.synthetic else []
    names = (comparison.first, comparison.second)
    heads = names if max(map(len, names)) <= _LONGEST_HEAD else ("first", "second")
    for task in comparison.tasks.values():
        rows = [
            [
                METRICS[name].name,
                with_unit(name, metric.first),
                with_unit(name, metric.second),
                estimate_text(name, metric.lead, signed=True),
            ]
            for name, metric in task.metrics.items()
        ]
        blocks.append("\n".join([task.sentence, *task.notes]))
        blocks.append(format_table(["", *heads, "difference (95% interval)"], rows))
    settings = [[name, *map(brief, values)] for name, values in comparison.differing_settings.items()]
    blocks.append(
        format_table(["settings that differ", "first", "second"], settings) if settings else "No setting differs."
    )
    return "\n\n".join(blocks)
