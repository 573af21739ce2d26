"""Computes each class's sensitivity, specificity and precision."""

import math

import numpy as np
from numpy.typing import NDArray

from evals.scores.answers import Answers
from evals.scores.intervals import Jackknife
from evals.scores.metrics import Replicates, effective_number
from evals.scores.summary import ClassScores


def class_replicates(answers: Answers, label: int) -> dict[str, Replicates]:
    """A reply without an answer is wrong, so it counts against both sensitivity and specificity."""
    is_true, is_named = answers.target == label, answers.prediction == label

    def share(hits: NDArray[np.bool_], among: NDArray[np.bool_], exact: bool = False) -> Replicates:
        by_group = np.bincount(answers.group, answers.weight * among)
        with np.errstate(divide="ignore", invalid="ignore"):
            values, groups = answers.sums(hits & among) / answers.sums(among), effective_number(by_group)
        return Replicates(values, 0, 1, exact, groups, by_group.sum())

    return {
        "sensitivity": share(is_named, is_true, answers.is_constant),
        "specificity": share(~is_named & answers.is_answered, ~is_true, answers.is_constant),
        # In simulation only this one needs the factor for cross-validation. The others vary so much from fold to fold
        # that the jackknife already errs on the wide side.
        "precision": share(is_true, is_named)._replace(is_cross_validated=answers.is_cross_validated),
    }


def class_scores(answers: Answers, label: int) -> ClassScores:
    jackknife, measured = Jackknife(answers), class_replicates(answers, label)
    values = {name: None if math.isnan(found.values[0]) else found.values[0] for name, found in measured.items()}
    return ClassScores(**values, intervals={name: jackknife.interval(found) for name, found in measured.items()})
