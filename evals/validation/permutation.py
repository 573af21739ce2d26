"""Tests whether a model is above chance, by moving the labels in blocks, as in Mundry and Sommer (2007).

A block is one group's rows of one label. A group with several labels swaps them among its own blocks. A group with one
label swaps it with other such groups of its site and fold. `python -m benchmarks.coverage` measures the false alarms.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import solve

from evals.models.threads import in_threads
from evals.runs.results import Permutation, WhyUntested

Floats = NDArray[np.floating]
Ints = NDArray[np.intp]

PERMUTATIONS = 999
SIGNIFICANCE = 0.025
"""A p-value up to this is above chance. The test is one-sided, so this matches one end of a 95% interval."""

_TOO_FEW_ARRANGEMENTS = "the labels can be rearranged in too few ways while each group stays whole and at its site"
_NUMBERS_AT_ONCE = 2_000_000
# Added to the correlation matrix of the features, which shrinks it halfway to the identity. It is fixed, as tuning it
# would have to be repeated for every permutation.
_SHRINKAGE = 1.0


@dataclass(frozen=True)
class Layout:
    """Each array has one entry for each row. Groups, labels and animals are numbered from 0, without gaps."""

    group: Ints
    target: Ints
    animal: Ints
    site: Ints
    fold: Ints

    @cached_property
    def classes(self) -> int:
        return int(self.target.max()) + 1

    @cached_property
    def block(self) -> Ints:
        return np.unique(self.group * self.classes + self.target, return_inverse=True)[1]

    @cached_property
    def first_rows(self) -> Ints:
        """Return the first row of each block."""
        return np.unique(self.block, return_index=True)[1]

    def arrangements(self, count: int) -> NDArray[np.integer]:
        """Return each block's label: first the true ones, and then those of each seeded permutation."""
        group, site, fold = (values[self.first_rows] for values in (self.group, self.site, self.fold))
        has_several_labels = np.bincount(group)[group] > 1
        swaps_within = np.where(
            has_several_labels, [group, *np.full((2, len(group)), -2)], [-np.ones_like(group), site, fold]
        )
        pool = np.unique(swaps_within, axis=1, return_inverse=True)[1].ravel()
        in_pool_order, random = np.argsort(pool, kind="stable"), np.random.default_rng(0)
        labels = np.tile(self.target[self.first_rows].astype(np.min_scalar_type(self.classes)), (count + 1, 1))
        for permuted in labels[1:]:
            permuted[in_pool_order] = labels[0][np.argsort(pool + random.random(len(pool)))]
        return labels


def permute_answers(layout: Layout, scores: Floats, count: int = PERMUTATIONS) -> Permutation | WhyUntested:
    """Test a model that was not cross-validated. It keeps its scores, by row and class, and only the labels move."""
    return _test(layout, lambda labels: scores.T[None], count, refitted=False)


def permute_and_refit(layout: Layout, features: Floats, count: int = PERMUTATIONS) -> Permutation | WhyUntested:
    """Test whether a cross-validated model's features carry the label, by fitting a discriminant to each permutation.

    The folds train on each other, so moving the labels under fixed answers would raise too many false alarms.
    """
    if not features.shape[1]:
        return "the model is given nothing of a row"
    tests = [layout.fold == fold for fold in np.unique(layout.fold)]
    if len(tests) < 2:
        return "its rows lie in one fold"
    whitened = [_whiten(features, layout.block, test) for test in tests]
    sizes = np.bincount(layout.block)

    def held_out_scores(labels: NDArray[np.integer]) -> Floats:
        scores = np.empty((len(labels), layout.classes, len(features)), np.float32)
        is_of_class = labels[:, None, :] == np.arange(layout.classes)[:, None]
        for test, (blocks, sums, test_features) in zip(tests, whitened, strict=True):
            members = is_of_class[:, :, blocks]
            means = members / np.maximum(members @ sizes[blocks], 1)[:, :, None]
            contrasts = (means - means.mean(axis=1, keepdims=True)).reshape(-1, len(blocks)).astype(np.float32)
            found = np.linalg.multi_dot([contrasts, sums, test_features.T])
            scores[:, :, test] = found.reshape(len(labels), layout.classes, -1)
        return scores

    return _test(layout, held_out_scores, count, refitted=True)


def _whiten(features: Floats, block: Ints, test: NDArray[np.bool_]) -> tuple[Ints, Floats, Floats]:
    """Do all of one fold's fit that needs no labels.

    Return the training blocks, their sums times the inverse of the shrunken covariance, and the standardised test rows.
    """
    train, held_out = features[~test], features[test]
    centre = train.mean(axis=0, dtype=np.float64)
    train -= centre  # in place, as the table may take a large part of the memory
    spread = np.sqrt(np.einsum("ij,ij->j", train, train, dtype=np.float64) / len(train))
    spread[spread <= 1e-6 * np.abs(centre)] = np.inf
    held_out -= centre
    train, held_out = (np.divide(rows, spread, out=rows).astype(np.float32, copy=False) for rows in (train, held_out))
    blocks, place = np.unique(block[~test], return_inverse=True)
    members = sparse.csr_array((np.ones(len(train), np.float32), (np.arange(len(train)), place)))
    is_wide = train.shape[1] > len(train)
    gram = (train @ train.T if is_wide else train.T @ train).astype(np.float64) / len(train)
    gram[np.diag_indices_from(gram)] += _SHRINKAGE
    if is_wide:
        sums = solve(gram, members.toarray(), assume_a="pos").T @ train
    else:
        sums = solve(gram, (members.T @ train).T, assume_a="pos").T
    return blocks, sums.astype(np.float32), held_out


def _test(
    layout: Layout, scores_of: Callable[[NDArray[np.integer]], Floats], count: int, *, refitted: bool
) -> Permutation | WhyUntested:
    labels = layout.arrangements(count)
    labels_of_animal = np.bincount(np.unique(layout.animal * layout.classes + layout.target) // layout.classes)
    is_paired = labels_of_animal[layout.animal] > 1
    paired_blocks = np.unique(layout.block[is_paired])
    is_within_animal = is_paired.mean() >= 0.5 and _can_be_significant(labels[:, paired_blocks], refitted)
    if not (is_within_animal or _can_be_significant(labels, refitted)):
        return _TOO_FEW_ARRANGEMENTS
    stratum = layout.animal if is_within_animal else np.zeros_like(layout.animal)
    batches = np.array_split(
        labels, min(len(labels), 1 + labels.shape[0] * layout.classes * len(stratum) // _NUMBERS_AT_ONCE)
    )
    statistics = np.concatenate(
        [*in_threads(lambda batch: _auc(scores_of(batch), batch[:, layout.block], stratum), batches)]
    )
    return Permutation(
        p_value=np.mean(statistics >= statistics[0] - 1e-9),
        statistic=statistics[0],
        metric="within_animal_auc" if is_within_animal else "auc",
        permutations=count,
        rows=len(stratum),
        refitted=refitted,
    )


def _can_be_significant(labels: NDArray[np.integer], refitted: bool) -> bool:
    """Return whether few enough permutations repeat the true labels. To a refitted model, new names are a repeat."""
    _, first_of_class, true_class = np.unique(labels[0], return_index=True, return_inverse=True)
    repeated = labels[:, first_of_class[true_class]] if refitted else labels[0]
    return bool((labels == repeated).all(axis=1).mean() <= SIGNIFICANCE)


def _auc(scores: Floats, targets: NDArray[np.integer], stratum: Ints) -> Floats:
    """Return each arrangement's mean one-against-rest AUC, over the pairs of rows that share a stratum.

    `scores` are by arrangement, class and row, and `targets` by arrangement and row. It equals the metric of the same
    name, but is counted from ranks, which is quick enough for a thousand arrangements.
    """
    order = np.argsort(stratum, kind="stable")
    scores, sizes = scores[:, :, order], np.bincount(stratum)
    starts = np.cumsum(sizes) - sizes
    # Of two classes, each one's AUC is the other's.
    classes = 1 if scores.shape[1] == 2 else scores.shape[1]
    ranks = np.concatenate([_ranks(part) for part in np.split(scores[:, :classes], starts[1:], axis=2)], axis=2)
    is_positive = targets[:, None, order] == np.arange(classes)[:, None]
    positives = np.add.reduceat(is_positive, starts, axis=2, dtype=np.intp)
    rank_sums = np.add.reduceat(ranks * is_positive, starts, axis=2, dtype=np.float64)
    wins = ((rank_sums - positives * (positives + 1) / 2) / sizes).sum(axis=2)
    pairs = (positives * (sizes - positives) / sizes).sum(axis=2)
    areas: Floats = (wins / np.where(pairs, pairs, 1)).sum(axis=1) / (pairs > 0).sum(axis=1)
    return areas


def _ranks(scores: Floats) -> Floats:
    """Rank along the last axis from 1, and give ties their mean rank. Importing SciPy's takes a second."""
    ranks = np.empty(scores.shape)
    order, place = np.argsort(scores), np.arange(1, scores.shape[-1] + 1, dtype=np.int32)
    ordered = np.take_along_axis(scores, order, axis=-1)
    is_first = np.ones(scores.shape, bool)
    is_first[..., 1:] = ordered[..., 1:] != ordered[..., :-1]
    first = np.maximum.accumulate(is_first * place, axis=-1)
    last = np.minimum.accumulate(np.where(np.roll(is_first, -1, axis=-1), place, place[-1])[..., ::-1], axis=-1)
    np.put_along_axis(ranks, order, (first + last[..., ::-1]) / 2, axis=-1)
    return ranks
