"""A model fits and predicts, as in scikit-learn. It knows nothing of how its rows were chosen."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from evals.runs.results import ModelInfo
from evals.tasks.task import Example, Task

UNKNOWN_TRAINING = "We cannot know what this model was trained on. If it has seen these animals, its score is too high."


class Tuning(NamedTuple):
    """A probe chooses these on its training rows."""

    layer: int
    alpha: float


class Model(ABC):
    info: ModelInfo
    default_arguments: Mapping[str, object] = MappingProxyType({})
    """These arguments of the environment apply where the user gives none."""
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
    def predict(self, examples: Sequence[Example]) -> Sequence[str | None]:
        """Return each row's label, or None for a row that is to stay unscored."""

    def review(self, examples: Sequence[Example]) -> None:  # noqa: B027
        """Add any warnings that can only be known after the last fit."""

    def warn(self, warning: str) -> None:
        self.info = self.info.model_copy(update={"warnings": (*self.info.warnings, warning)})
