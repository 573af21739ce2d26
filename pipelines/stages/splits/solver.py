"""Chooses the test groups.

The aims, in order: every required class is in both training and test; so are as many other classes as can be; the
strata's test shares deviate least from the target, in sum; the share of groups is nearest to it. All arithmetic is in
integers and all order is by hashed name, so the result is the same everywhere.
"""

import math
from collections.abc import Collection, Hashable, Mapping, Sequence
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from data_contracts.support.files import sha256

Counts = NDArray[np.int64]
Choice = NDArray[np.bool_]
Cost = tuple[int, ...]

EXACT_UP_TO = 22
_BLOCK_BITS = 12
_SEARCH_STEPS = 600
_SWAP_CANDIDATES = 48


def choose_test_groups(
    groups: Mapping[str, Mapping[Hashable, int]],
    share: float,
    *,
    strata: Sequence[Hashable],
    required: Collection[Hashable],
    fixed: Mapping[str, str],
) -> set[str]:
    """Return the test groups, given each group's rows by class. A required class may still be on one side only."""
    classes = list(dict.fromkeys([*strata, *required, *(name for counts in groups.values() for name in counts)]))
    names = sorted(groups, key=sha256)
    # The last column counts the groups themselves.
    counts = np.array([[*(groups[name].get(key, 0) for key in classes), 1] for name in names], np.int64)
    objective = _Objective(counts.sum(axis=0), share, len(strata), [key in required for key in classes])

    is_free = np.array([name not in fixed for name in names])
    in_test = np.array([fixed.get(name) == "test" for name in names])
    solve = _enumerate if is_free.sum() <= EXACT_UP_TO else _search
    in_test[is_free] = solve(counts[is_free], counts[in_test].sum(axis=0), objective)
    return {name for name, chosen in zip(names, in_test, strict=True) if chosen}


class _Objective:
    def __init__(self, totals: Counts, share: float, strata: int, is_required: list[bool]) -> None:
        self.share = Fraction(share).limit_denominator(10_000)
        self._totals, self._strata, self._is_required = totals, strata, np.array(is_required)
        sizes = [int(total) for total in totals[:strata]]
        # Over a common denominator the shares are exact. Where that would overflow, they keep about 12 digits.
        scale = min(math.lcm(*sizes), 2**62 // (max(1, strata) * self.share.denominator))
        self._weights = np.array([scale // size for size in sizes], np.int64)

    def best(self, test_counts: Counts) -> tuple[Cost, int]:
        """Return the least cost among the candidate test sets, one to a row, and the first row that has it."""
        one_sided = ((test_counts == 0) | (test_counts == self._totals))[:, :-1]
        distance = np.abs(test_counts * self.share.denominator - self._totals * self.share.numerator)
        criteria = (
            one_sided[:, self._is_required].sum(axis=1),
            one_sided.sum(axis=1),
            distance[:, : self._strata] @ self._weights,
            distance[:, -1],
        )
        rows = np.arange(len(test_counts))
        for criterion in criteria:
            rows = rows[criterion[rows] == criterion[rows].min()]
        return tuple(int(criterion[rows[0]]) for criterion in criteria), int(rows[0])


def _subset_sums(counts: Counts) -> Counts:
    """Return the sum of every subset of the rows. Sum n is of the rows whose bits are set in n."""
    sums = np.zeros((1, counts.shape[1]), np.int64)
    for row in counts:
        sums = np.vstack([sums, sums + row])
    return sums


def _enumerate(counts: Counts, base: Counts, objective: _Objective) -> Choice:
    low = _subset_sums(counts[:_BLOCK_BITS]) + base
    candidates = []
    for high, high_sum in enumerate(_subset_sums(counts[_BLOCK_BITS:])):
        cost, row = objective.best(low + high_sum)
        candidates.append((cost, high << _BLOCK_BITS | row))
    _, subset = min(candidates)
    return np.array([subset >> bit & 1 for bit in range(len(counts))], bool)


def _search(counts: Counts, base: Counts, objective: _Objective) -> Choice:
    """Improve the split by the best move or swap, and when none helps, shake the best split so far."""
    random = np.random.RandomState(0)  # NumPy guarantees this generator's stream for ever
    chosen = np.arange(len(counts)) < len(counts) * objective.share.numerator // objective.share.denominator
    best, best_cost = chosen.copy(), None
    for _ in range(_SEARCH_STEPS):
        order = random.permutation(len(counts))
        inside, outside = order[chosen[order]][:_SWAP_CANDIDATES], order[~chosen[order]][:_SWAP_CANDIDATES]
        change = np.where(chosen[:, None], -counts, counts)
        swaps = (change[inside][:, None] + change[outside]).reshape(-1, counts.shape[1])
        stay = np.zeros((1, counts.shape[1]), np.int64)
        cost, move = objective.best(base + counts[chosen].sum(axis=0) + np.vstack([stay, change, swaps]))
        if move > len(counts):
            leaving, entering = divmod(move - len(counts) - 1, len(outside))
            chosen[[inside[leaving], outside[entering]]] ^= True
        elif move:
            chosen[move - 1] ^= True
        if best_cost is None or cost < best_cost:
            best, best_cost = chosen.copy(), cost
        if not move:
            chosen = best.copy()
            chosen[order[: random.randint(2, 7)]] ^= True
    return best
