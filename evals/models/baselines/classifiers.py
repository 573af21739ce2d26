"""The fitted models. Each takes training descriptions, their labels, and the descriptions to label."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from evals.models.baselines.features import Description


def majority(_known: Sequence[Description], labels: Sequence[str], asked: Sequence[Description]) -> list[str]:
    counts = Counter(labels)
    return [max(sorted(counts), key=counts.__getitem__)] * len(asked)


def logistic_regression(known: Sequence[Description], labels: Sequence[str], asked: Sequence[Description]) -> list[str]:
    from sklearn.linear_model import LogisticRegression

    return _classify(LogisticRegression(class_weight="balanced", max_iter=2000), known, labels, asked)


def random_forest(known: Sequence[Description], labels: Sequence[str], asked: Sequence[Description]) -> list[str]:
    """Trees, since a shortcut is often one sample rate or one band of lengths, which no line separates."""
    from sklearn.ensemble import RandomForestClassifier

    forest = RandomForestClassifier(50, min_samples_leaf=3, class_weight="balanced", random_state=0)
    return _classify(forest, known, labels, asked)


def _classify(
    classifier: Any, known: Sequence[Description], labels: Sequence[str], asked: Sequence[Description]
) -> list[str]:
    from scipy import sparse
    from sklearn.feature_extraction.text import TfidfVectorizer
    from threadpoolctl import threadpool_limits

    everything = [*known, *asked]
    table = _standardised_numbers(everything, len(known))
    if any(description.words for description in known):
        words = TfidfVectorizer(analyzer=lambda description: description.words, sublinear_tf=True).fit(known)
        table = sparse.hstack([sparse.csr_matrix(table), words.transform(everything)], format="csr")
    if len(set(labels)) < 2 or not table.shape[1]:
        return majority(known, labels, asked)
    # Numbered, as scikit-learn's class weights fail on labels that look like numbers.
    classes, numbered = np.unique(labels, return_inverse=True)
    # On tables this small, threads only wait for each other.
    with threadpool_limits(1):
        answers = classifier.fit(table[: len(known)], numbered).predict(table[len(known) :])
    return [str(classes[answer]) for answer in answers]


def _standardised_numbers(descriptions: Sequence[Description], known: int) -> Any:
    """Scaled by the first `known` rows alone. A gap takes their mean, and is marked in a column of its own."""
    names = sorted({name for description in descriptions[:known] for name in description.numbers})
    table = np.array([[description.numbers.get(name, np.nan) for name in names] for description in descriptions])
    gaps = np.isnan(table)
    spread = np.nanstd(table[:known], axis=0)
    scaled = (table - np.nanmean(table[:known], axis=0)) / np.where(spread > 1e-9, spread, np.inf)
    return np.hstack([np.where(gaps, 0, scaled), gaps[:, gaps[:known].any(axis=0)]])
