"""Fits ridge regressions on standardised columns, at several strengths and for several folds at once.

Every class has the same total weight, and the weights add up to 1. A table is read a few rows at a time, never copied.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_solve

Floats = NDArray[np.floating]
Ints = NDArray[np.intp]

_ROWS_AT_ONCE = 2048


class Training(NamedTuple):
    """Each array has an entry for each training row."""

    rows: Ints
    """These are positions in the table."""
    targets: Floats
    """This has a column for each class, or one for a measurement."""
    labels: Ints
    """The classes are numbered from 0. All rows of a measurement are of class 0."""


class Ridge(NamedTuple):
    centre: Floats
    spread: Floats
    coefficients: Floats
    """These are by strength, column and target."""
    bias: Floats

    def deviations(self, table: Floats, rows: Ints) -> Floats:
        """Return the predictions less the bias, by strength, row and target."""
        parts = [(table[part] - self.centre) / self.spread @ self.coefficients for part in in_parts(rows)]
        return np.concatenate(parts, axis=1)


def in_parts(rows: Ints) -> list[Ints]:
    return np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE))


def fit_ridge(table: Floats, training: Training, alpha: float) -> Ridge:
    return next(fit_ridges(table, training, np.ones((1, len(training.rows)), bool), [alpha]))


def fit_ridges(table: Floats, training: Training, folds: NDArray[np.bool_], alphas: Sequence[float]) -> Iterator[Ridge]:
    """Yield a fit for each row of `folds`, which marks the training rows that it learns from."""
    weights = np.zeros(folds.shape)
    for of_fold, used in zip(weights, folds, strict=True):
        counts = np.bincount(training.labels[used])
        of_fold[used] = 1 / (np.count_nonzero(counts) * counts[training.labels[used]])
    if table.shape[1] <= folds.sum(axis=1).max():
        yield from _fit_tall(table, training, weights, alphas)
        return
    for of_fold, used in zip(weights, folds, strict=True):
        yield _fit_wide(table[training.rows[used]].astype(np.float64), training.targets[used], of_fold[used], alphas)


def _fit_wide(x: Floats, targets: Floats, weights: Floats, alphas: Sequence[float]) -> Ridge:
    """With more columns than rows, solve for a coefficient of each row. This changes `x`."""
    centre, bias, root = weights @ x, weights @ targets, np.sqrt(weights)[:, None]
    x -= centre
    spread = _spread(x.mean(axis=0), np.einsum("ij,ij->j", x, x) / len(x), centre)
    x *= root
    x /= spread
    return Ridge(centre, spread, x.T @ _solve(x @ x.T, (targets - bias) * root, alphas, x.shape[1]), bias)


def _fit_tall(table: Floats, training: Training, weights: Floats, alphas: Sequence[float]) -> Iterator[Ridge]:
    """Multiply each row out once for all the folds. Rows that have the same weight in every fold are summed first."""
    width = table.shape[1]
    # Sums of squares around 0 would lose the digits of a column that lies far from it.
    origin = np.hstack([table[training.rows[:_ROWS_AT_ONCE]].mean(axis=0, dtype=np.float64), training.targets[0]])
    products = np.zeros((len(weights), len(origin), len(origin)))
    means, plain = np.zeros((len(weights), len(origin))), np.zeros((len(weights), 2, len(origin)))
    is_used = weights > 0
    block = training.labels * 2 ** len(weights) + 2 ** np.arange(len(weights)) @ is_used
    for number in np.unique(block):
        for part in in_parts(np.flatnonzero(block == number)):
            both = np.hstack([table[training.rows[part]], training.targets[part]], dtype=np.float64)
            both -= origin
            product, total = both.T @ both, both.sum(axis=0)
            for fold in np.flatnonzero(is_used[:, part[0]]):
                products[fold] += weights[fold, part[0]] * product
                means[fold] += weights[fold, part[0]] * total
                plain[fold] += total, product.diagonal()
    for product, mean, sums, count in zip(products, means, plain, is_used.sum(axis=1), strict=True):
        centre, bias = np.split(origin + mean, [width])
        spread = _spread(sums[0, :width] / count, sums[1, :width] / count, centre)
        gram, right = np.hsplit((product[:width] - np.outer(mean[:width], mean)) / spread[:, None], [width])
        yield Ridge(centre, spread, _solve(gram / spread, right, alphas, width), bias)


def _spread(mean: Floats, mean_square: Floats, centre: Floats) -> Floats:
    """Return each column's standard deviation, or infinity if it varies only by rounding, so that it is not used."""
    spread = np.sqrt(np.maximum(mean_square - mean**2, 0))
    return np.where(spread <= 1e-6 * np.maximum(np.abs(centre), np.abs(mean)), np.inf, spread)


def _solve(gram: Floats, right: Floats, alphas: Sequence[float], width: int) -> Floats:
    diagonal, solutions = gram.diagonal().copy(), []
    for alpha in alphas:
        np.fill_diagonal(gram, diagonal + alpha * width)
        # SciPy's factorisation would keep the other threads waiting, as it holds the GIL.
        solutions.append(cho_solve((np.linalg.cholesky(gram.T).T, False), right, check_finite=False))
    return np.array(solutions)
