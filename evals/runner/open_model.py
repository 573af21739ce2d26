"""Opens the model that a run's settings name. Each kind loads its libraries only when it is chosen."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from data_contracts.errors import OpenFarmError, UsageError
from evals.models.baselines.model import named_baseline
from evals.models.model import Model
from evals.models.predictions_file import PredictionsFile
from evals.runner.options import RunOptions
from evals.runs.results import ModelInfo, Result, RunSettings
from evals.runs.rollouts import Rollout
from evals.tasks.task import Task
from evals.validation.cross_validation import HeldOut, predict_held_out
from evals.validation.folds import GROUP

if TYPE_CHECKING:
    from evals.chat.model import ChatModel

Respondent: TypeAlias = "ChatModel | LabelRespondent"
"""A run calls its respondent's `prepare`, which may refuse before the run's folder is touched, and then `answer`."""


class LabelRespondent:
    """Gets a model's labels for all the rows of a task at once."""

    def __init__(self, model: Model, earlier: ModelInfo | None = None) -> None:
        self._model, self.default_arguments = model, model.default_arguments
        if earlier:  # a resumed run does not fit its finished tasks again
            model.info = model.info.model_copy(update={"permutation_tests": earlier.permutation_tests})
        self._held_out: dict[Task, HeldOut] = {}

    @property
    def info(self) -> ModelInfo:
        return self._model.info

    @property
    def saved_model(self) -> bytes | None:
        return next((held_out.saved_model for held_out in self._held_out.values()), None)

    def prepare(self, rollouts: Sequence[Rollout]) -> None:
        tasks = dict.fromkeys(rollout.task for rollout in rollouts)
        if len(tasks) > 1 and self.info.kind == "predictions":
            raise UsageError('A file of predictions answers one task. Choose it with -a \'{"task": "NAME"}\'.')
        if len(tasks) > 1 and self.info.kind == "probe":  # A run of several tasks keeps no model.
            self._model.can_be_saved = False
        for task in tasks:
            if task.info.label_kind.is_free_text:
                raise OpenFarmError(f"{task.info.name} has no labels and no training rows. Name a chat model with -m.")
            examples = {rollout.example.id: rollout.example for rollout in rollouts if rollout.task is task}
            self._held_out[task] = predict_held_out(self._model, task, list(examples.values()))
            if permutation := self._held_out[task].permutation:
                tests = self.info.permutation_tests | {task.info.name: permutation}
                self._model.info = self.info.model_copy(update={"permutation_tests": tests})

    def answer(self, rollouts: Sequence[Rollout], record: Callable[[Result], None]) -> None:
        for rollout in rollouts:
            row_id, held_out = rollout.example.id, self._held_out[rollout.task]
            ladder = {rung: labels[row_id] for rung, labels in held_out.labels.items() if row_id in labels}
            if GROUP in ladder:
                scores = dict(zip(rollout.task.info.labels, held_out.scores.get(row_id, ()), strict=False))
                record(rollout.labelled(ladder[GROUP], scores or None, ladder if len(ladder) > 1 else {}))
            else:
                record(rollout.result(status="error", error=self._model.why_missing))


def _probe(name: str, settings: RunSettings, earlier: ModelInfo | None) -> Model:
    from evals.models.encoder_probe import EncoderProbe

    return EncoderProbe(name, earlier.revision if earlier else None, settings.encoder_args)


_BY_PREFIX: dict[str, Callable[[str, RunSettings, ModelInfo | None], Model]] = {
    "baseline": lambda name, settings, earlier: named_baseline(name, settings.env_args),
    "probe": _probe,
}
"""These functions open `-m PREFIX/NAME`. Any other name is sent to a chat endpoint."""


def is_chat_name(model: str) -> bool:
    return not model.startswith(tuple(f"{prefix}/" for prefix in _BY_PREFIX))


def open_model(settings: RunSettings, options: RunOptions, earlier: ModelInfo | None = None) -> Respondent:
    """Open the model. For a resumed run it must equal the `earlier` one."""
    if settings.base_url:
        from evals.chat.client import RetryPolicy
        from evals.chat.model import ChatModel

        retry_policy = RetryPolicy(options.retries, options.timeout)
        return ChatModel(settings, options.api_key_var, options.max_concurrent, retry_policy, earlier)
    if earlier and earlier.kind == "python":
        raise OpenFarmError(f"{settings.model} was an object in Python. Call evals.evaluate again, with a new output.")
    model = _label_model(settings, options, earlier)
    # A file of predictions is resumed so as to add the rows that it lacked.
    if earlier and earlier.kind != "predictions" and model.info.revision != earlier.revision:
        changed = settings.embeddings or settings.model
        raise OpenFarmError(f"{changed} has changed since the run began. Start a new run.")
    return LabelRespondent(model, earlier)


def _label_model(settings: RunSettings, options: RunOptions, earlier: ModelInfo | None) -> Model:
    if options.model_object is not None:
        from evals.models.python_object import model_of

        return model_of(options.model_object)
    if settings.predictions:
        return PredictionsFile(Path(settings.predictions))
    if settings.embeddings:
        from evals.models.embeddings_file import probe_on_file

        return probe_on_file(Path(settings.embeddings))
    prefix, _, name = settings.model.partition("/")
    return _BY_PREFIX[prefix](name, settings, earlier)
