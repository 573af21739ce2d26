"""What a reader must know before trusting a score."""

from collections.abc import Iterator, Sequence

import numpy as np

from data_contracts.support.effective_groups import MIN_EFFECTIVE_GROUPS, effective_groups
from evals.runs.results import RunPlan
from evals.scores.answers import codes
from evals.scores.sentences import controls_clause, count_groups, counted, format_effective_groups
from evals.scores.shortcuts import balanced_accuracy, control_scores, is_above_chance
from evals.scores.summary import TaskSummary
from evals.tasks.task import Example, TaskInfo

_ONE_ANSWER_SHARE = 0.9
_UNANSWERED_SHARE = 0.1
_MIN_ROWS_TO_JUDGE = 10


def interval_notice(info: TaskInfo, examples: Sequence[Example]) -> str | None:
    """What to say, before any request, if these rows come from too few animals for an interval."""
    if not examples:
        return None
    group = codes([example.group_id for example in examples])
    target = codes(["" if info.kind == "graded" else example.target for example in examples])
    effective = effective_groups(group, target, np.ones(len(examples)))
    if effective >= MIN_EFFECTIVE_GROUPS:
        return None
    notice = f"{info.name}: {too_few_groups(int(group.max()) + 1, effective, info.group_unit)}"
    if info.kind in ("classes", "ordinal") and info.split != "all":
        notice += (
            ' "test_split": "all" scores every identified animal, with a model that is fitted here or never saw them.'
        )
    return notice


def too_few_groups(groups: int, effective: float, unit: str) -> str:
    uneven = (
        f", which are worth {format_effective_groups(effective)} equal ones" if groups >= MIN_EFFECTIVE_GROUPS else ""
    )
    return (
        f"No interval: the rows come from {count_groups(groups, unit)}{uneven}, and an interval needs "
        f"{MIN_EFFECTIVE_GROUPS}. The scores describe these alone."
    )


def task_warnings(info: TaskInfo, task: TaskSummary, plan: RunPlan) -> tuple[str, ...]:
    settings, warnings = plan.settings, list(plan.model_info.warnings)
    if (missing := task.rows * settings.rollouts - task.scored) > 0:
        least = (task.accuracy or 0) * task.scored / (missing + task.scored)
        floor = f" Counted as wrong, they would bring the accuracy to {least:.1%}." if task.scored else ""
        ended = f", {task.unfinished:,} unfinished: ended by a content filter or the like" if task.unfinished else ""
        warnings.append(
            f"Incomplete: {missing:,} of {counted(missing + task.scored, 'reply', 'replies')} not scored "
            f"({task.errors:,} failed{ended}). The scores leave them out.{floor} Finish the run with --resume."
        )
    if task.scored and task.effective_groups < MIN_EFFECTIVE_GROUPS:
        warnings.append(too_few_groups(task.groups, task.effective_groups, info.group_unit))
    if info.split == "all" and not plan.model_info.is_fitted:
        warnings.append(
            "The training side is scored too. This assumes that the model was never trained "
            "or tuned on this dataset. The fitted baselines answer each group from a fit on other groups."
        )
    if task.confusion and (absent := [label for label in info.labels if label not in task.confusion]):
        warnings.append(f"No scored row has the label {' or '.join(absent)}. Balanced accuracy averages the others.")
    return (*warnings, *_about_the_replies(task, settings.model), *_about_the_controls(task))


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
    for status, text in advice.items():
        if task.shares.get(status, 0) >= _UNANSWERED_SHARE:
            yield f"{task.shares[status]:.0%} {text}"


def _about_the_controls(task: TaskSummary) -> Iterator[str]:
    """A model that is itself above chance is told of its shortcuts instead."""
    above = [name for name, score in control_scores(task).items() if is_above_chance(score, task.chance)]
    if above and not is_above_chance(balanced_accuracy(task), task.chance):
        yield f"This dataset has a possible shortcut: {controls_clause(above, task)}, clearly above chance."
