"""Writes the warnings that a reader must see before trusting a score."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from data_contracts.errors import list_some
from data_contracts.support.effective_groups import MIN_EFFECTIVE_GROUPS, effective_groups
from data_contracts.support.nouns import as_noun
from evals.models.model import UNKNOWN_TRAINING
from evals.runs.results import Result, RunPlan
from evals.scores.answers import codes, positions
from evals.scores.chance import interval_is_above, is_above_chance
from evals.scores.intervals import Interval
from evals.scores.metrics import METRICS
from evals.scores.sentences import controls_clause, count_groups, counted, format_effective_groups, listed
from evals.scores.shortcuts import control_scores
from evals.scores.summary import TaskSummary, shown_metrics
from evals.tasks.release_task import VALIDATION
from evals.tasks.task import ALL, Example, TaskInfo

_ONE_ANSWER_SHARE = 0.9
_UNANSWERED_SHARE = 0.1
_MIN_ROWS_TO_JUDGE = 10


def interval_notice(info: TaskInfo, examples: Sequence[Example]) -> str | None:
    """Return a notice to show before any request, if these rows come from too few animals for an interval."""
    if not examples:
        return None
    group = codes([example.group_id for example in examples])
    target = positions(info, [info.label_kind.right_answer(example.target) for example in examples])
    effective = effective_groups(group, target, np.ones(len(examples)))
    if effective >= MIN_EFFECTIVE_GROUPS:
        return None
    groups = int(group.max()) + 1
    # Among uneven groups, a metric that gives each one vote may still get an interval.
    lacking = [info.label_kind.headline] if groups >= MIN_EFFECTIVE_GROUPS else []
    notice = f"{info.name}: {_no_interval(groups, effective, info.group_unit, lacking)}"
    # Whoever validates is keeping the test side unseen, and whoever chose a site wants that one scored.
    if info.label_kind.has_animals and info.split not in (ALL, VALIDATION) and not info.test_sites:
        notice += (
            f" --split all scores every {as_noun(info.group_unit)}, with a model that is fitted here or never saw them."
        )
    return notice


def too_few_groups(groups: int, effective: float, unit: str, intervals: Mapping[str, Interval | None]) -> str:
    """Say that the groups are too few for an interval, and for which metrics, unless that is all of them."""
    lacking = [metric for metric, interval in intervals.items() if not interval]
    return _no_interval(groups, effective, unit, lacking if any(intervals.values()) else [])


def _no_interval(groups: int, effective: float, unit: str, metrics: Sequence[str]) -> str:
    named = f" for {listed([METRICS[metric].name for metric in metrics], 'or')}" if metrics else ""
    uneven = (
        f", which are worth {format_effective_groups(effective)} equal ones" if groups >= MIN_EFFECTIVE_GROUPS else ""
    )
    return (
        f"No interval{named}: the rows come from {count_groups(groups, unit)}{uneven}, and an interval needs "
        f"{MIN_EFFECTIVE_GROUPS}. A score without one describes these alone."
    )


def task_warnings(info: TaskInfo, task: TaskSummary, plan: RunPlan, results: Sequence[Result]) -> tuple[str, ...]:
    settings, warnings = plan.settings, list(plan.model_info.warnings)
    if (missing := task.rows * settings.rollouts - task.scored) > 0:
        least = (task.accuracy or 0) * task.scored / (missing + task.scored)
        floor = f" Counted as wrong, they would bring the accuracy to {least:.1%}."
        floor *= task.accuracy is not None
        ended = f", {task.unfinished:,} unfinished: ended by a content filter or the like" if task.unfinished else ""
        nouns = ("reply", "replies") if plan.model_info.kind == "chat" else ("answer", "answers")
        warnings.append(
            f"Incomplete: {missing:,} of {counted(missing + task.scored, *nouns)} not scored "
            f"({task.errors:,} failed{ended}). The scores leave them out.{floor} Finish the run with --resume."
        )
    if task.scored and task.effective_groups < MIN_EFFECTIVE_GROUPS:
        intervals = {metric: task.intervals.get(metric) for metric in shown_metrics(task)}
        warnings.append(too_few_groups(task.groups, task.effective_groups, info.group_unit, intervals))
    if info.split == ALL and not plan.model_info.is_fitted:
        warnings = [warning for warning in warnings if warning != UNKNOWN_TRAINING]
        warnings.append(
            "We cannot know what this model was trained on, and the training side is scored too. The score holds if "
            "it was never trained or tuned on this dataset, or answered each fold from the others, as the baselines do."
        )
    if task.confusion and (absent := [label for label in info.labels if label not in task.confusion]):
        warnings.append(f"No scored row has the label {' or '.join(absent)}. Balanced accuracy averages the others.")
    warnings += _about_rare_classes(info, task, results)
    return (*warnings, *_about_the_replies(task, settings.model), *_about_the_controls(task))


def _about_rare_classes(info: TaskInfo, task: TaskSummary, results: Sequence[Result]) -> Iterator[str]:
    """Name the classes that few groups have. Where all groups together are few, another warning says so."""
    if not info.label_kind.has_animals or task.groups < MIN_EFFECTIVE_GROUPS:
        return
    groups = Counter(label for label, _ in {(result.target, result.group_id) for result in results if result.scored})
    rare = [
        f"{label} on {count_groups(groups[label], info.group_unit)}"
        for label in info.labels
        if 0 < groups[label] < MIN_EFFECTIVE_GROUPS
    ]
    if rare:
        yield (
            f"A class's recall rests on few of the {count_groups(task.groups, info.group_unit)}: {list_some(rare)}. "
            "It describes those alone, and balanced accuracy counts it in full."
        )


def _about_the_replies(task: TaskSummary, model: str) -> Iterator[str]:
    given: dict[str, float] = {}
    for row in task.confusion.values():
        given = {label: given.get(label, 0) + rows for label, rows in row.items()}
    answered = sum(given.values())
    if round(answered) >= _MIN_ROWS_TO_JUDGE and len(task.confusion) > 1 and model != "baseline/majority":
        favourite = max(given, key=given.__getitem__)
        share = given[favourite] / answered
        # Where one class fills the rows, a good model names it as often. It differs in finding the others.
        others = [recall for label, recall in task.per_class_recall.items() if label != favourite]
        if share >= _ONE_ANSWER_SHARE and min(others) < 0.5:
            yield f"Nearly one answer throughout: {share:.0%} of the answers are {favourite}."
    advice = {
        "invalid": "of the replies hold no readable answer, and earn no accuracy.",
        "truncated": "of the replies were cut off at the token limit, and earn no accuracy. Raise -t.",
    }
    if task.is_measurement and (share := sum(task.shares.values())):
        yield (
            f"{share:.1%} of the replies hold no number. The model's scores leave those out, and the baselines' do "
            "not, so a model that skips the hard rows looks better than it is."
            + " Raise -t."
            * bool(task.shares["truncated"])
        )
    for status, text in advice.items():
        if task.shares.get(status, 0) >= _UNANSWERED_SHARE and not task.is_measurement:
            yield f"{task.shares[status]:.0%} {text}"


def _about_the_controls(task: TaskSummary) -> Iterator[str]:
    """Warn of controls that beat chance while the model does not. Otherwise they are reported as its shortcuts."""
    above = [name for name, score in control_scores(task).items() if interval_is_above(score, task.chance)]
    if above and not is_above_chance(task):
        yield f"This dataset has a possible shortcut: {controls_clause(above, task)}, clearly above chance."
