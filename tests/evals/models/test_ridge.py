import numpy as np
import pytest
from sklearn.linear_model import Ridge, RidgeClassifier

from evals.models import ridge
from evals.models.ridge import Training, fit_ridges

ALPHAS = (0.1, 0.001)
ROWS = np.arange(60)


@pytest.fixture(params=[5, 80], ids=["more rows", "more columns"])
def table(request, monkeypatch):
    monkeypatch.setattr(ridge, "_ROWS_AT_ONCE", 7)
    table = np.random.default_rng(0).normal(size=(100, request.param)) * np.arange(1, request.param + 1)
    table[:, 0] += 1e5
    table[:, 1] = np.arange(100) % 3 == 0  # Only the first fold has a 1, so a fit without it must pass this over.
    return table


def fits(table, training):
    """Yield each fold's fit, its training rows, and the table as scikit-learn is to get it."""
    folds = np.arange(3)[:, None] != ROWS % 3
    for fit, used in zip(fit_ridges(table, training, folds, ALPHAS), folds, strict=True):
        spread = table[training.rows[used]].std(axis=0)
        yield fit, used, table / np.where(spread, spread, np.inf)


def test_each_fold_is_scikit_learns_class_weighted_ridge(table):
    labels = np.random.default_rng(1).choice([0, 2, 3], 60, p=[0.6, 0.25, 0.15])
    labels[[1, 4]] = 1  # The second fold holds all of this class.
    training = Training(ROWS + 30, np.eye(4)[labels], labels)
    for fit, used, scaled in fits(table, training):
        seen = np.unique(labels[used])
        assert np.flatnonzero(fit.bias > 1e-9).tolist() == seen.tolist()
        for alpha, found in zip(ALPHAS, fit.deviations(table, np.arange(100)) + fit.bias, strict=True):
            reference = RidgeClassifier(alpha * table.shape[1] * used.sum(), class_weight="balanced")
            reference.fit(scaled[training.rows[used]], labels[used])
            assert 2 * found[:, seen] - 1 == pytest.approx(reference.decision_function(scaled), abs=1e-8)


def test_each_fold_of_a_measurement_is_scikit_learns_ridge(table):
    values = np.random.default_rng(1).normal(1000, 3, 60)
    training = Training(ROWS + 30, values[:, None], np.zeros(60, int))
    for fit, used, scaled in fits(table, training):
        for alpha, found in zip(ALPHAS, fit.deviations(table, np.arange(100)) + fit.bias, strict=True):
            reference = Ridge(alpha * table.shape[1] * used.sum()).fit(scaled[training.rows[used]], values[used])
            assert found[:, 0] == pytest.approx(reference.predict(scaled), abs=1e-7)
