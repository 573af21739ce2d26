"""Each classifier here is fitted on the training rows' features, and predicts the test rows.

The classes are weighted equally in the fit, so the probabilities assume that they are equally common.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from evals.models.baselines.features import FeatureSet
from evals.models.model import Prediction, most_probable

FeatureSets = Sequence[FeatureSet]


def majority(_train: FeatureSets, labels: Sequence[str], test: FeatureSets) -> list[Prediction]:
    counts = Counter(labels)
    commonest = max(sorted(counts), key=counts.__getitem__)
    return [Prediction(commonest, {commonest: 1.0})] * len(test)


def logistic_regression(train: FeatureSets, labels: Sequence[str], test: FeatureSets) -> list[Prediction]:
    from sklearn.linear_model import LogisticRegression

    regression = LogisticRegression(class_weight="balanced", max_iter=2000)
    return _classify(regression, feature_table(train, test), labels, test)


def random_forest(train: FeatureSets, labels: Sequence[str], test: FeatureSets) -> list[Prediction]:
    """Fit trees, since a shortcut is often one sample rate or one band of lengths, which no line separates."""
    from sklearn.ensemble import RandomForestClassifier

    forest = RandomForestClassifier(50, min_samples_leaf=3, class_weight="balanced", random_state=0)
    return _classify(forest, dense(feature_table(train, test)), labels, test)


def feature_table(train: FeatureSets, test: FeatureSets = (), most_words: int | None = None) -> Any:
    """Return a row for each training and test row, scaled by the training rows. It is sparse if there are words."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    everything = [*train, *test]
    table = _standardised_numbers(everything, len(train))
    if not any(features.words for features in train):
        return table
    words = TfidfVectorizer(analyzer=lambda features: features.words, sublinear_tf=True, max_features=most_words)
    return sparse.hstack([sparse.csr_matrix(table), words.fit(train).transform(everything)], format="csr")


def dense(table: Any) -> np.ndarray:
    return np.asarray(table.toarray() if sparse.issparse(table) else table)


def _classify(classifier: Any, table: Any, labels: Sequence[str], test: FeatureSets) -> list[Prediction]:
    from threadpoolctl import threadpool_limits

    if len(set(labels)) < 2 or not table.shape[1]:
        return majority((), labels, test)
    # Numbered, as scikit-learn's class weights fail on labels that look like numbers.
    classes, numbered = np.unique(labels, return_inverse=True)
    # On tables this small, threads only wait for each other.
    with threadpool_limits(1):
        probabilities = classifier.fit(table[: len(labels)], numbered).predict_proba(table[len(labels) :])
    return most_probable(classes.tolist(), probabilities)


def _standardised_numbers(feature_sets: Sequence[FeatureSet], train: int) -> np.ndarray:
    """Scale the numbers by the first `train` rows. A missing one takes their mean, and is flagged in a new column."""
    names = sorted({name for features in feature_sets[:train] for name in features.numbers})
    table = np.array([[features.numbers.get(name, np.nan) for name in names] for features in feature_sets])
    gaps = np.isnan(table)
    spread = np.nanstd(table[:train], axis=0)
    # A smaller spread is rounding noise. A user's field may be in a unit that makes all its values tiny.
    is_field = [name.startswith("field ") for name in names]
    least = 1e-9 * np.where(is_field, np.minimum(1, np.nanmax(np.abs(table[:train]), axis=0)), 1)
    scaled = (table - np.nanmean(table[:train], axis=0)) / np.where(spread > least, spread, np.inf)
    return np.hstack([np.where(gaps, 0, scaled), gaps[:, gaps[:train].any(axis=0)]])
