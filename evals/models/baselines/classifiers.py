"""Each function here fits a classifier on the training rows' features, and labels the test rows."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from evals.models.baselines.features import FeatureSet


def majority(_train: Sequence[FeatureSet], labels: Sequence[str], test: Sequence[FeatureSet]) -> list[str]:
    counts = Counter(labels)
    return [max(sorted(counts), key=counts.__getitem__)] * len(test)


def logistic_regression(train: Sequence[FeatureSet], labels: Sequence[str], test: Sequence[FeatureSet]) -> list[str]:
    from sklearn.linear_model import LogisticRegression

    return _classify(LogisticRegression(class_weight="balanced", max_iter=2000), train, labels, test)


def random_forest(train: Sequence[FeatureSet], labels: Sequence[str], test: Sequence[FeatureSet]) -> list[str]:
    """Fit trees, since a shortcut is often one sample rate or one band of lengths, which no line separates."""
    from sklearn.ensemble import RandomForestClassifier

    forest = RandomForestClassifier(50, min_samples_leaf=3, class_weight="balanced", random_state=0)
    return _classify(forest, train, labels, test)


def _classify(
    classifier: Any, train: Sequence[FeatureSet], labels: Sequence[str], test: Sequence[FeatureSet]
) -> list[str]:
    from scipy import sparse
    from sklearn.feature_extraction.text import TfidfVectorizer
    from threadpoolctl import threadpool_limits

    everything = [*train, *test]
    table = _standardised_numbers(everything, len(train))
    if any(features.words for features in train):
        words = TfidfVectorizer(analyzer=lambda features: features.words, sublinear_tf=True).fit(train)
        table = sparse.hstack([sparse.csr_matrix(table), words.transform(everything)], format="csr")
    if len(set(labels)) < 2 or not table.shape[1]:
        return majority(train, labels, test)
    # Numbered, as scikit-learn's class weights fail on labels that look like numbers.
    classes, numbered = np.unique(labels, return_inverse=True)
    # On tables this small, threads only wait for each other.
    with threadpool_limits(1):
        answers = classifier.fit(table[: len(train)], numbered).predict(table[len(train) :])
    return [str(classes[answer]) for answer in answers]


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
