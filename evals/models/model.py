"""A model fits and predicts, as in scikit-learn. It knows nothing of how its rows were chosen."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import softmax

from evals.runs.results import ModelInfo
from evals.tasks.task import Example, Task

UNKNOWN_TRAINING = "We cannot know what this model was trained on. If it has seen these animals, its score is too high."


class Prediction(NamedTuple):
    label: str
    scores: dict[str, float] | None = None
    """This holds a probability for each label. One that is left out has none, as when training lacked it."""


def most_probable(classes: Sequence[str], probabilities: NDArray[np.floating]) -> list[Prediction]:
    """Return a prediction for each row of probabilities, whose columns are those of `classes`."""
    answers = zip(probabilities.argmax(axis=1), probabilities.tolist(), strict=True)
    return [Prediction(classes[largest], dict(zip(classes, row, strict=True))) for largest, row in answers]


def as_numbers(values: NDArray[np.floating]) -> list[Prediction]:
    """Return a prediction of each measured value, without the last digits, which differ between machines."""
    return [Prediction(str(float(f"{value:.10g}"))) for value in values]


def dense(table: Any) -> np.ndarray:
    return np.asarray(table.toarray() if sparse.issparse(table) else table)


@dataclass(frozen=True)
class LinearFit:
    """This is a linear function of standardised features, which is all that a run has to keep."""

    classes: list[str]
    """A softmax gives their probabilities. If there are none, the function's one column is a measurement."""
    weights: np.ndarray
    bias: np.ndarray
    rows: Any
    """These are the standardised features of the training rows."""
    columns: dict[str, Any] | None = None
    """A baseline makes its features by these `FeatureColumns`."""
    layer: int | None = None
    """A probe takes this layer's embedding, less the `centre` and divided by the `spread`."""
    centre: np.ndarray | None = None
    spread: np.ndarray | None = None

    def predict(self, standardised: Any) -> list[Prediction]:
        linear = np.asarray(standardised @ self.weights + self.bias)
        return most_probable(self.classes, softmax(linear, axis=1)) if self.classes else as_numbers(linear[:, 0])


class Tuning(NamedTuple):
    """A probe chooses these on its training rows."""

    layer: int
    alpha: float


class Model(ABC):
    info: ModelInfo
    default_arguments: Mapping[str, object] = MappingProxyType({})
    """These arguments of the environment apply where the user gives none."""
    can_be_saved = False
    can_fit_in_threads = False
    """If so, shallow copies of the prepared model may be fitted at the same time."""
    why_missing = "The model gave no answer."

    def cache_key(self, task: Task) -> str | None:
        """Return a key under which the answers may be kept, or None if they must be computed each time."""
        return None

    @abstractmethod
    def prepare(self, task: Task, examples: Sequence[Example]) -> None:
        """Take in all the rows that will be fitted on or predicted, so as to compute their features once."""

    def fit(self, examples: Sequence[Example], inner_folds: Mapping[str, int]) -> Tuning | None:
        """Learn from these rows alone, and forget any earlier fit. `inner_folds` are for tuning, by row id."""
        raise NotImplementedError

    @abstractmethod
    def predict(self, examples: Sequence[Example]) -> Sequence[Prediction | None]:
        """Return each row's prediction, or None for a row that is to stay unscored."""

    def features(self, examples: Sequence[Example]) -> tuple[Sequence[Example], NDArray[np.floating]] | None:
        """Return the rows that have features, and a table of those, or None if the model does not show them."""
        return None

    def linear_fit(self) -> LinearFit | None:
        """Return the latest fit in a form that can be saved. This is asked only of a model that `can_be_saved`."""
        return None

    def review(self, examples: Sequence[Example]) -> None:  # noqa: B027
        """Add any warnings that can only be known after the last fit."""

    def forget(self) -> None:  # noqa: B027
        """Free the memory that `prepare` took. Nothing is fitted or predicted until it is called again."""

    def warn(self, warning: str) -> None:
        if warning not in self.info.warnings:
            self.info = self.info.model_copy(update={"warnings": (*self.info.warnings, warning)})
