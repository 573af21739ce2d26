"""Counts the pairs of rows that an area under the ROC curve is made of. A tie counts as half a pair."""

import numpy as np

from evals.scores.answers import Floats, Ints


def _weight_below(scores: Floats, weights: Floats, stratum: Ints) -> Floats:
    """Return, for each row, the weight of the rows of its stratum that score lower, and half of those that tie."""
    levels, level = np.unique(scores, return_inverse=True)
    keys, place = np.unique(stratum * len(levels) + level, return_inverse=True)
    tied = np.bincount(place, weights)
    before = np.cumsum(tied) - tied
    first_of_stratum = np.searchsorted(keys, keys - keys % len(levels))
    below: Floats = (before - before[first_of_stratum] + tied / 2)[place]
    return below


def pairs_won(scores: Floats, positive: Floats, negative: Floats, stratum: Ints, group: Ints) -> Floats:
    """Return the weight of the pairs in which the positive row scores higher, and then that without each group.

    `positive` and `negative` are the rows' weights on each side. Only two rows of one stratum make a pair.
    """
    as_winner = positive * _weight_below(scores, negative, stratum)
    as_loser = negative * _weight_below(-scores, positive, stratum)
    counted_twice = positive * _weight_below(scores, negative, stratum * (group.max() + 1) + group)
    left = as_winner.sum() - np.concatenate([[0], np.bincount(group, as_winner + as_loser - counted_twice)])
    # What rounding leaves when no pair remains must not count as one.
    return np.where(left < 1e-9 * max(1, left[0]), 0.0, left)
