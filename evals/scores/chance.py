"""Decides whether a model is above chance: by a permutation test, or by its interval where there is no test."""

from collections.abc import Sequence

import numpy as np

from evals.runs.results import Permutation, Result, RunPlan, WhyUntested
from evals.scores.answers import Answers, codes
from evals.scores.intervals import Estimate
from evals.scores.summary import TaskSummary
from evals.tasks.task import TaskInfo
from evals.validation.permutation import SIGNIFICANCE, Layout, permute_answers

_NEGLIGIBLE = 1e-9


def is_above_chance(task: TaskSummary) -> bool:
    if task.permutation:
        return task.permutation.p_value <= SIGNIFICANCE
    return interval_is_above(task.tested_score, task.chance)


def interval_is_above(score: Estimate | None, chance: float | None) -> bool:
    return bool(score and score.interval and chance is not None and score.interval[0] > chance + _NEGLIGIBLE)


def permutation_test(
    info: TaskInfo, plan: RunPlan, answers: Answers, scored: Sequence[Result]
) -> Permutation | WhyUntested:
    """Return the test that a cross-validated run has kept, or test any other run's answers now."""
    if info.label_kind.is_measurement:
        return "the label is a measurement"
    if plan.model_info.kind == "predictions" and answers.is_cross_validated:
        return "a file of predictions on all the folds cannot be fitted again to each permutation"
    if answers.is_cross_validated:
        earlier = "the run is of an earlier format, which kept no features to fit again"
        return plan.model_info.permutation_tests.get(info.name, earlier)
    row = codes([result.id for result in scored])
    rows = answers.select(np.unique(row, return_index=True)[1])
    occurring = np.unique(rows.target)
    if len(occurring) < 2:
        return "the rows hold only one class"
    # The rollouts of a row are averaged. Centred, a reply without an answer lies between those for and against a class.
    scores = np.zeros((rows.target.size, len(occurring)))
    np.add.at(scores, row, answers.scores_or_votes[:, occurring] * answers.weight[:, None])
    if answers.scores is None or len(occurring) < answers.classes:
        scores = np.round(scores - scores.mean(axis=1, keepdims=True), 12)
    alike = np.zeros_like(rows.group)
    animal, site = rows.group if rows.animal is None else rows.animal, alike if rows.site is None else codes(rows.site)
    return permute_answers(Layout(rows.group, codes(rows.target), animal, site, fold=alike), scores)
