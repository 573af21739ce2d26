"""Turns rows' features into a table of numbers, in a way that is learnt from the training rows and can be saved."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse

from data_contracts.support.stored import Frozen
from evals.models.baselines.features import FeatureSet
from evals.models.model import dense


class FeatureColumns(Frozen):
    """Numbers are standardised. A missing one takes the mean, and is flagged in a new column. Words become TF-IDF."""

    names: list[str]
    means: list[float]
    spreads: list[float]
    """A number that does not vary has the spread 0, and becomes 0."""
    has_gaps: list[bool]
    words: list[str]
    idf: list[float]

    @classmethod
    def fit(cls, train: Sequence[FeatureSet], most_words: int | None = None) -> Self:
        names = sorted({name for features in train for name in features.numbers})
        table = _numbers(train, names)
        spreads = np.nanstd(table, axis=0)
        # A smaller spread is rounding noise. A user's field may be in a unit that makes all its values tiny.
        is_field = [name.startswith("field ") for name in names]
        least = 1e-9 * np.where(is_field, np.minimum(1, np.nanmax(np.abs(table), axis=0)), 1)
        tf_idf = _tf_idf(max_features=most_words).fit(train) if any(features.words for features in train) else None
        return cls(
            names=names,
            means=np.nanmean(table, axis=0).tolist(),
            spreads=np.where(spreads > least, spreads, 0).tolist(),
            has_gaps=np.isnan(table).any(axis=0).tolist(),
            words=tf_idf.get_feature_names_out().tolist() if tf_idf else [],
            idf=tf_idf.idf_.tolist() if tf_idf else [],
        )

    def table(self, rows: Sequence[FeatureSet]) -> Any:
        """Return a line for each row. The table is sparse if there are words."""
        numbers = _numbers(rows, self.names)
        gaps, scaled = np.isnan(numbers), (numbers - self.means) / np.where(self.spreads, self.spreads, np.inf)
        table = np.hstack([np.where(gaps, 0, scaled), gaps[:, np.array(self.has_gaps, bool)]])
        if not self.words:
            return table
        tf_idf = _tf_idf(vocabulary=self.words)
        tf_idf.idf_ = np.array(self.idf)
        return sparse.hstack([sparse.csr_matrix(table), tf_idf.transform(rows)], format="csr")


def dense_table(rows: Sequence[FeatureSet], most_words: int | None = None) -> np.ndarray:
    return dense(FeatureColumns.fit(rows, most_words).table(rows))


def _numbers(rows: Sequence[FeatureSet], names: Sequence[str]) -> np.ndarray:
    """Return the rows' numbers under these names, with NaN for one that is missing."""
    return np.array([list(map(features.numbers.get, names)) for features in rows], np.float64)


def _tf_idf(**options: object) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(analyzer=lambda features: features.words, sublinear_tf=True, **options)
