"""Measures how well one field alone predicts the label."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from itertools import pairwise

import numpy as np

GIVEAWAY_LIMIT = 0.98
MIN_TEST_ROWS = 20
RESTATING_LIMIT = 0.995
"""A field whose rank correlation with a measurement reaches this is that measurement in another form."""

Rule = Callable[[Hashable], Hashable]


def giveaway_score(
    train_values: Sequence[Hashable],
    train_labels: Sequence[Hashable],
    test_values: Sequence[Hashable],
    test_labels: Sequence[Hashable],
) -> float:
    """Fit a look-up table and thresholds to the training rows, and return the better balanced accuracy on the test."""
    if not train_labels or not test_labels:
        return 0.0
    look_up = _fit_look_up(train_values, train_labels)
    scores = []
    for rule in (look_up, _fit_thresholds(train_values, train_labels, look_up)):
        right = Counter(label for value, label in zip(test_values, test_labels, strict=True) if rule(value) == label)
        scores.append(np.mean([right[label] / rows for label, rows in Counter(test_labels).items()]))
    return float(max(scores))


def rank_correlation(values: Sequence[Hashable], measured: Sequence[Hashable]) -> float:
    """Return the size of Spearman's rho over the rows where both are numbers, or 0 if those are few or all alike."""
    from scipy.stats import spearmanr

    pairs = [pair for pair in zip(map(_as_number, values), map(_as_number, measured), strict=True) if None not in pair]
    if len(pairs) < MIN_TEST_ROWS or not np.ptp(table := np.array(pairs, float), axis=0).all():
        return 0.0
    return abs(float(spearmanr(table).statistic))


def _fit_look_up(values: Sequence[Hashable], labels: Sequence[Hashable]) -> Rule:
    class_rows = Counter(labels)
    votes = Counter(zip(values, labels, strict=True))
    # Votes are weighted by class, as the score is: a value that marks a rare class must not be outvoted.
    # The strongest comes last, and so stays in the table.
    table = dict(sorted(votes, key=lambda vote: (votes[vote] / class_rows[vote[1]], str(vote[1]))))
    majority = max(class_rows, key=lambda label: (class_rows[label], str(label)))
    return lambda value: table.get(value, majority)


def _fit_thresholds(values: Sequence[Hashable], labels: Sequence[Hashable], otherwise: Rule) -> Rule:
    """Line the classes up by their medians, and cut between each two neighbours."""
    by_class = defaultdict(list)
    for value, label in zip(values, labels, strict=True):
        if (number := _as_number(value)) is not None:
            by_class[label].append(number)
    order = sorted(by_class, key=lambda label: (np.median(by_class[label]), str(label)))
    cuts = []
    for low, high in pairwise(np.sort(by_class[label]) for label in order):
        points = np.unique(np.concatenate([low, high]))
        between = np.append((points[:-1] + points[1:]) / 2, points[-1])
        gain = np.searchsorted(low, between, "right") / len(low) - np.searchsorted(high, between, "right") / len(high)
        cuts.append(float(between[gain.argmax()]))

    def rule(value: Hashable) -> Hashable:
        number = _as_number(value)
        return otherwise(value) if number is None or not order else order[sum(number > cut for cut in cuts)]

    return rule


def _as_number(value: Hashable) -> float | None:
    """Return a finite number, also from text, or None if the value is not one."""
    try:
        number = float(value) if isinstance(value, int | float | str) else None
    except ValueError:
        return None
    return number if number is not None and math.isfinite(number) else None
