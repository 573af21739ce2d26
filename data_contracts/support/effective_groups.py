"""How many equal groups some uneven ones are worth. Builds warn by it, and intervals take their width from it."""

import numpy as np
from numpy.typing import NDArray

MIN_EFFECTIVE_GROUPS = 3
"""With fewer there is no interval."""


def effective_groups(group: NDArray[np.intp], target: NDArray[np.intp], weight: NDArray[np.float64]) -> float:
    """The lesser of that by rows and that with the classes weighted equally. Groups and classes are numbered."""
    if not len(group):
        return 0
    balanced = weight / np.bincount(target, weight)[target]
    shares = [np.bincount(group, weights) / weights.sum() for weights in (weight, balanced)]
    return round(min(1 / float(np.square(share).sum()) for share in shares), 9)
