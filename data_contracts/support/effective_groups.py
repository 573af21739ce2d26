"""Counts how many groups of equal size would give as precise a score as the uneven groups at hand."""

import numpy as np
from numpy.typing import NDArray

MIN_EFFECTIVE_GROUPS = 3
"""Is the least effective number of groups for which a score gets an interval."""


def effective_groups(group: NDArray[np.intp], target: NDArray[np.intp], weight: NDArray[np.float64]) -> float:
    """Return 1 / sum(share²) over the groups, by rows or with classes weighted equally, whichever is smaller."""
    if not len(group):
        return 0
    balanced = weight / np.bincount(target, weight)[target]
    shares = [np.bincount(group, weights) / weights.sum() for weights in (weight, balanced)]
    return round(min(1 / float(np.square(share).sum()) for share in shares), 9)
