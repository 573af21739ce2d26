"""The one protocol by which the runner gets answers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Protocol

from data_contracts.errors import OpenFarmError
from evals.models.folds import GROUP, Predictions
from evals.runs.results import ModelInfo, Result
from evals.runs.rollouts import Rollout
from evals.tasks.rewards import ScoredTask
from evals.tasks.task import Example

UNKNOWN_TRAINING = "We cannot know what this model was trained on. If it has seen these animals, its score is too high."


class Model(Protocol):
    info: ModelInfo
    """For `run.json`. It is read after `prepare`, and again after `answer`."""
    default_arguments: Mapping[str, object]
    """The environment's arguments that suit this model, where the user gives none."""

    def prepare(self, rollouts: Sequence[Rollout]) -> None:
        """Refuse all that can be refused, before the run's folder is touched."""

    def answer(self, rollouts: Sequence[Rollout], record: Callable[[Result], None]) -> None: ...


class LabelModel(ABC):
    """A model that gives labels and writes no replies. It answers all the rows of a task at once."""

    info: ModelInfo
    default_arguments: Mapping[str, object] = MappingProxyType({})
    why_missing = "The model gave no answer."
    _predictions: dict[ScoredTask, Predictions]

    @abstractmethod
    def predict(self, task: ScoredTask, examples: Sequence[Example]) -> Predictions:
        """A row that has no answer under `GROUP` stays unscored."""

    def prepare(self, rollouts: Sequence[Rollout]) -> None:
        self._predictions = {}
        for task in dict.fromkeys(rollout.task for rollout in rollouts):
            if task.info.kind == "graded":
                raise OpenFarmError(f"{task.info.name} has no labels and no training rows. Name a chat model with -m.")
            examples = {rollout.example.id: rollout.example for rollout in rollouts if rollout.task is task}
            self._predictions[task] = self.predict(task, list(examples.values()))

    def answer(self, rollouts: Sequence[Rollout], record: Callable[[Result], None]) -> None:
        for rollout in rollouts:
            task, example = rollout.task, rollout.example
            ladder = {rung: own[example.id] for rung, own in self._predictions[task].items() if example.id in own}
            if GROUP in ladder:
                record(
                    rollout.scored(task.score_label(example, ladder[GROUP]), ladder=ladder if len(ladder) > 1 else {})
                )
            else:
                record(rollout.result(status="error", error=self.why_missing))

    def warn(self, warning: str) -> None:
        self.info = self.info.model_copy(update={"warnings": (*self.info.warnings, warning)})
