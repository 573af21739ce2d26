"""Each classifier here is fitted on the training rows' features, and predicts the test rows.

The classes are weighted equally in the fit, so the probabilities assume that they are equally common.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from evals.models.baselines.columns import FeatureColumns
from evals.models.baselines.features import FeatureSet
from evals.models.model import LinearFit, Prediction, dense, most_probable
from evals.models.threads import one_blas_thread, thread_count

FeatureSets = Sequence[FeatureSet]

_FEWEST_ROWS_FOR_THREADS = 1000


def majority(_train: FeatureSets, labels: Sequence[str], test: FeatureSets) -> list[Prediction]:
    counts = Counter(labels)
    commonest = max(sorted(counts), key=counts.__getitem__)
    return [Prediction(commonest, {commonest: 1.0})] * len(test)


def logistic_regression(train: FeatureSets, labels: Sequence[str], test: FeatureSets) -> list[Prediction]:
    if (linear := fit_logistic_regression(train, labels)) is None:
        return majority(train, labels, test)
    assert linear.columns is not None
    return linear.predict(FeatureColumns(**linear.columns).table(test))


def fit_logistic_regression(train: FeatureSets, labels: Sequence[str]) -> LinearFit | None:
    from sklearn.linear_model import LogisticRegression

    columns, regression = FeatureColumns.fit(train), LogisticRegression(class_weight="balanced", max_iter=2000)
    table = columns.table(train)
    if not (classes := _fit(regression, table, labels)):
        return None
    weights, bias = regression.coef_.T, regression.intercept_
    if len(classes) == 2:  # scikit-learn then scores only the second
        weights, bias = np.hstack([np.zeros_like(weights), weights]), np.array([0, *bias])
    return LinearFit(classes, weights, bias, table, columns=columns.model_dump())


def random_forest(train: FeatureSets, labels: Sequence[str], test: FeatureSets) -> list[Prediction]:
    """Fit trees, since a shortcut is often one sample rate or one band of lengths, which no line separates."""
    from sklearn.ensemble import RandomForestClassifier

    columns = FeatureColumns.fit(train)
    jobs = thread_count() if len(train) > _FEWEST_ROWS_FOR_THREADS else 1
    forest = RandomForestClassifier(50, min_samples_leaf=3, class_weight="balanced", random_state=0, n_jobs=jobs)
    if not (classes := _fit(forest, dense(columns.table(train)), labels)):
        return majority(train, labels, test)
    # Threads grow the same trees, but would add up their votes in another order each time.
    forest.set_params(n_jobs=1)
    return most_probable(classes, forest.predict_proba(dense(columns.table(test))))


def _fit(classifier: Any, table: Any, labels: Sequence[str]) -> list[str]:
    """Fit the classifier and return its classes, or none if there is nothing to learn."""
    # Numbered, as scikit-learn's class weights fail on labels that look like numbers.
    classes, numbered = np.unique(labels, return_inverse=True)
    if len(classes) < 2 or not table.shape[1]:
        return []
    # On tables this small, threads only wait for each other.
    with one_blas_thread():
        classifier.fit(table, numbered)
    return [str(label) for label in classes]
