"""For a measurement, each of these takes the place of the classifier that does the same job."""

from collections.abc import Callable, Sequence

import numpy as np

from evals.models.baselines import classifiers
from evals.models.baselines.classifiers import FeatureSets
from evals.models.baselines.columns import FeatureColumns
from evals.models.model import LinearFit, Prediction, as_numbers, dense

_MOST_WORDS = 1000
_STRENGTHS = np.logspace(-1, 5, 13)


def mean(_train: FeatureSets, labels: Sequence[str], test: FeatureSets) -> list[Prediction]:
    return as_numbers(np.full(len(test), np.array(labels, float).mean()))


def ridge_regression(train: FeatureSets, labels: Sequence[str], test: FeatureSets) -> list[Prediction]:
    if (linear := fit_ridge_regression(train, labels)) is None:
        return mean(train, labels, test)
    assert linear.columns is not None
    return linear.predict(FeatureColumns(**linear.columns).table(test))


def fit_ridge_regression(train: FeatureSets, labels: Sequence[str]) -> LinearFit | None:
    """Choose the penalty by leaving out one training row at a time. Return None if there is nothing to learn."""
    from sklearn.linear_model import RidgeCV

    columns = FeatureColumns.fit(train, _MOST_WORDS)
    table = dense(columns.table(train))
    if not table.shape[1] or len(set(labels)) < 2:
        return None
    ridge = RidgeCV(_STRENGTHS).fit(table, np.array(labels, float))
    return LinearFit([], ridge.coef_[:, None], np.array([ridge.intercept_]), table, columns=columns.model_dump())


def random_forest(train: FeatureSets, labels: Sequence[str], test: FeatureSets) -> list[Prediction]:
    from sklearn.ensemble import RandomForestRegressor

    columns, values = FeatureColumns.fit(train), np.array(labels, float)
    table = dense(columns.table(train))
    if not table.shape[1] or not np.ptp(values):
        return mean(train, labels, test)
    # Standardised, since scikit-learn does not split values that differ by less than about 1e-8.
    forest = RandomForestRegressor(50, min_samples_leaf=5, max_features=1 / 3, random_state=0)
    forest.fit(table, (values - values.mean()) / values.std())
    return as_numbers(forest.predict(dense(columns.table(test))) * values.std() + values.mean())


IN_PLACE_OF: dict[object, Callable[[FeatureSets, Sequence[str], FeatureSets], list[Prediction]]] = {
    classifiers.majority: mean,
    classifiers.logistic_regression: ridge_regression,
    classifiers.random_forest: random_forest,
}
