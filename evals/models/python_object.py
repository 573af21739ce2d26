"""A user's own object, with `predict`, with `fit` as well, or with `embed`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, overload

import numpy as np

from data_contracts.errors import OpenFarmError, UsageError
from data_contracts.support.console import say
from data_contracts.support.progress import progress_bar
from evals.models.embeddings_file import checked_embeddings
from evals.models.folds import GROUP, Fit, Fold, Predictions, cross_predict
from evals.models.model import UNKNOWN_TRAINING, LabelModel
from evals.models.predictions_file import read_labels
from evals.models.prior_knowledge import fitted_part
from evals.models.probe import Embedding, Probe
from evals.runs.results import ModelInfo
from evals.tasks.input import Input
from evals.tasks.rewards import ScoredTask
from evals.tasks.sampling import storage_order
from evals.tasks.task import Example, Task

_EMBED_AT_ONCE = 32
_ROWS_TO_TRY_UNFITTED = 64


def model_of(own: Any) -> LabelModel:
    if isinstance(own, type):
        raise UsageError(f"{own.__name__} is a class. Pass an object of it: {own.__name__}().")
    if hasattr(own, "predict"):
        return _Predictor(own)
    if hasattr(own, "embed"):
        return Probe(partial(_embed, own), ModelInfo(kind="python", is_fitted=True, warnings=(UNKNOWN_TRAINING,)))
    raise UsageError(
        f"A {type(own).__name__} is no model. Give it predict(inputs), with fit(inputs, labels), or embed(inputs)."
    )


class _Predictor(LabelModel):
    def __init__(self, own: Any) -> None:
        self._own, is_fitted = own, hasattr(own, "fit")
        self.info = ModelInfo(kind="python", is_fitted=is_fitted, warnings=() if is_fitted else (UNKNOWN_TRAINING,))
        self._takes_numbers = False

    def predict(self, task: ScoredTask, examples: Sequence[Example]) -> Predictions:
        if not self.info.is_fitted:
            return {GROUP: _labels(self._own, task, examples)}

        def learner(_task: Task, _examples: Sequence[Example]) -> Fit:
            return partial(self._fit_fold, task)

        part = fitted_part(self._fresh_copy())
        predictions = cross_predict(learner, task, examples, ladder=True)
        # After the folds, so that it also shows what they have left behind in a class or a global variable.
        if part or self._answers_unfitted(task, examples):
            sign = f"holds a {part} that is fitted already" if part else "tells rows apart before it is fitted"
            warning = (
                f"This score may be too high: a fresh copy of the model {sign}, so it keeps what it had learnt. If it "
                "learnt from these animals, they are not held out. Pass an object that has never been fitted."
            )
            if warning not in self.info.warnings:
                say(f"warning: {warning}")
                self.warn(warning)
        return predictions

    def _fit_fold(self, task: ScoredTask, fold: Fold) -> list[str]:
        """Fit on the labels as text, or on their numbers if the object refuses text, as XGBoost does."""
        if self._takes_numbers:
            return self._fit_and_predict(task, fold, as_numbers=True)
        try:
            return self._fit_and_predict(task, fold, as_numbers=False)
        except (ValueError, TypeError, IndexError) as refusal:
            try:
                labels = self._fit_and_predict(task, fold, as_numbers=True)
            except Exception:
                raise refusal from refusal.__cause__
        self._takes_numbers = True
        return labels

    def _fit_and_predict(self, task: ScoredTask, fold: Fold, *, as_numbers: bool) -> list[str]:
        fresh, train = self._fresh_copy(), _in_order(fold.train)
        targets = [example.target for example in train]
        # Only those of this fold, as the numbers may have no gaps.
        classes = [label for label in task.info.labels if label in targets] if as_numbers else []
        with _explaining_inputs():
            fresh.fit(_inputs(task, train), np.array([*map(classes.index, targets)]) if as_numbers else targets)
        labels = _labels(fresh, task, fold.test, dict(enumerate(classes)))
        return [labels[example.id] for example in fold.test]

    def _fresh_copy(self) -> Any:
        """Return an unfitted copy of an estimator, or a deep copy of anything else."""
        from sklearn.base import clone

        try:
            return clone(self._own, safe=False)
        except Exception as error:
            raise OpenFarmError(
                f"Each fold needs a fresh copy of the {type(self._own).__name__}, but it cannot be copied ({error}). "
                "Create its locks, clients and sessions in fit, or give it a method __sklearn_clone__ that returns a "
                "new, unfitted object."
            ) from error

    def _answers_unfitted(self, task: ScoredTask, examples: Sequence[Example]) -> bool:
        numbered = dict(enumerate(task.info.labels)) if self._takes_numbers else {}
        try:
            labels = _labels(self._fresh_copy(), task, examples[:_ROWS_TO_TRY_UNFITTED], numbered)
        except Exception:  # as an unfitted model should
            return False
        return len(set(labels.values())) > 1


@contextmanager
def _explaining_inputs() -> Iterator[None]:
    """An estimator that expects a table of numbers fails deep inside NumPy."""
    try:
        yield
    except (TypeError, ValueError) as error:
        if "'Input'" in str(error) or "array=[Input(" in str(error):
            error.add_note(
                "The model is given a sequence of evals.Input, not an array. Begin a Pipeline with a "
                "FunctionTransformer that turns each one's sound, image, text or fields into a row of numbers."
            )
        raise


def _labels(
    own: Any, task: ScoredTask, examples: Sequence[Example], numbered: Mapping[int, str] | None = None
) -> dict[str, str]:
    examples, origin = _in_order(examples), f"{type(own).__name__}.predict"
    with _explaining_inputs():
        returned = own.predict(_inputs(task, examples))
    returned = returned.tolist() if hasattr(returned, "tolist") else returned
    answers = list(returned) if isinstance(returned, Iterable) and not isinstance(returned, str) else []
    if len(answers) != len(examples):
        raise OpenFarmError(f"{origin} was given {len(examples):,} inputs, and must return a label for each.")
    if numbered:
        answers = [numbered.get(answer, f"class number {answer}") for answer in answers]
    return dict(zip((example.id for example in examples), read_labels(task, answers, origin), strict=True))


def _embed(own: Any, task: Task, examples: Sequence[Example]) -> list[Embedding | None]:
    vectors, origin = [], f"{type(own).__name__}.embed"
    say(f"Embedding {len(examples):,} rows of {task.info.name}")
    with progress_bar("Embedding", len(examples), "row") as bar:
        for start in range(0, len(examples), _EMBED_AT_ONCE):
            batch = examples[start : start + _EMBED_AT_ONCE]
            vectors += [*checked_embeddings(own.embed([*map(task.inputs, batch)]), [row.id for row in batch], origin)]
            bar.update(len(batch))
    return [{0: vector} for vector in checked_embeddings(vectors, [row.id for row in examples], origin)]


def _in_order(examples: Sequence[Example]) -> list[Example]:
    """As they lie on disk, which is by their opaque ids."""
    return sorted(examples, key=lambda example: (storage_order(example), example.id))


def _inputs(task: Task, examples: Sequence[Example]) -> Sequence[Input]:
    return _LazyInputs(lambda index: task.inputs(examples[index]), range(len(examples)))


class _LazyInputs(Sequence[Input]):
    """Decodes each row when it is asked for, as a dataset's sound need not fit in memory."""

    def __init__(self, load: Callable[[int], Input], indices: range) -> None:
        self._load, self._indices = load, indices

    def __len__(self) -> int:
        return len(self._indices)

    @overload
    def __getitem__(self, index: int) -> Input: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Input]: ...
    def __getitem__(self, index: int | slice) -> Input | Sequence[Input]:
        if isinstance(index, slice):
            return _LazyInputs(self._load, self._indices[index])
        return self._load(self._indices[index])
