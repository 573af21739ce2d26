"""Divides the training groups into folds.

First, as few folds as possible lack a required class. Then the folds' shares of each stratum and of the rows are as
even as possible. All arithmetic is in integers and all order is by hashed name, so the result is the same everywhere.
"""

from collections.abc import Collection, Hashable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from data_contracts.support.files import sha256

Counts = NDArray[np.int64]

_SEARCH_STEPS = 300
_CANDIDATES = 32
_WHOLE_SHARE = 2**24


def choose_folds(
    groups: Mapping[str, Mapping[Hashable, int]],
    count: int,
    *,
    strata: Sequence[Hashable],
    required: Collection[Hashable],
    fixed: Mapping[str, int],
) -> dict[str, int]:
    """Return each group's fold, from 1 to `count`. Unless some are `fixed`, fold 1 is the best to validate on."""
    names = sorted(groups, key=sha256)
    classes = list(dict.fromkeys([*required, *strata]))
    by_class = np.array([[groups[name].get(key, 0) for key in classes] for name in names], np.int64)
    # Every row has one required class, so the last column counts the rows.
    counts = np.column_stack([by_class, by_class[:, : len(required)].sum(axis=1)])
    objective = _Objective(counts.sum(axis=0), len(required))
    fold = np.array([fixed.get(name, 0) - 1 for name in names])
    free = np.flatnonzero(fold < 0)
    count = max(min(count, len(set(fold[fold >= 0])) + len(free)), fold.max() + 1)

    sums = _sums(counts, fold, count)
    for group in free[np.argsort(-counts[free, -1], kind="stable")]:
        fold[group] = _least(objective.costs(sums + counts[group]) - objective.costs(sums))
        sums[fold[group]] += counts[group]
    if len(free) and count > 1:
        fold = _search(counts, fold, free, count, objective)
    if len(free) == len(names):
        order = sorted(range(count), key=lambda number: _validation_rank(counts, fold == number, len(required)))
        fold = np.argsort(order)[fold]
    return {name: int(number) + 1 for name, number in zip(names, fold, strict=True)}


class _Objective:
    def __init__(self, totals: Counts, required: int) -> None:
        self._weights, self._required = _WHOLE_SHARE // np.maximum(totals, 1), required

    def costs(self, sums: Counts) -> Counts:
        """Return how many classes each fold lacks, and its squared shares, whose total is least when folds are even."""
        lacking = (sums[:, : self._required] == 0).sum(axis=1)
        return np.column_stack([lacking, np.square(sums * self._weights).sum(axis=1)])


def _sums(counts: Counts, fold: Counts, count: int) -> Counts:
    return np.array([counts[fold == number].sum(axis=0) for number in range(count)])


def _least(costs: Counts) -> int:
    return int(np.lexsort(costs.T[::-1])[0])


def _search(counts: Counts, fold: Counts, free: NDArray[np.intp], count: int, objective: _Objective) -> Counts:
    """Improve the folds by the best move or swap, and when none helps, shake the best folds so far."""
    random = np.random.RandomState(0)  # NumPy guarantees this generator's stream for ever
    best, best_cost = fold.copy(), None
    for _ in range(_SEARCH_STEPS):
        sums = _sums(counts, fold, count)
        now = objective.costs(sums)
        if best_cost is None or tuple(now.sum(axis=0)) < best_cost:
            best, best_cost = fold.copy(), tuple(now.sum(axis=0))
        candidates = random.permutation(free)[:_CANDIDATES]
        # A candidate goes to another fold, either alone or in exchange for a candidate there.
        partners = np.concatenate([np.full(count, -1), candidates])
        targets = np.concatenate([np.arange(count), fold[candidates]])
        row, column = np.nonzero(fold[candidates][:, None] != targets)
        group, partner, source, target = candidates[row], partners[column], fold[candidates[row]], targets[column]
        moved = counts[group] - counts[partner] * (partner >= 0)[:, None]
        change = objective.costs(sums[source] - moved) + objective.costs(sums[target] + moved)
        change -= now[source] + now[target]
        if tuple(change[move := _least(change)]) < (0, 0):
            fold[group[move]] = target[move]
            if partner[move] >= 0:
                fold[partner[move]] = source[move]
        else:
            fold, shaken = best.copy(), candidates[:4]
            fold[shaken] = random.randint(count, size=len(shaken))
    return best


def _validation_rank(counts: Counts, inside: NDArray[np.bool_], required: int) -> tuple[int, int, int]:
    """Rank a fold first if it has every class and leaves each to train on, and then by its effective groups."""
    in_fold, rest = counts[inside].sum(axis=0), counts[~inside].sum(axis=0)
    one_sided = int(((in_fold == 0) | (rest == 0))[:required].sum())
    effective_groups = 1000 * int(in_fold[-1]) ** 2 // max(1, int(np.square(counts[inside, -1]).sum()))
    return one_sided, -effective_groups, int(in_fold[-1])
