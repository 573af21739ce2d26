"""Wraps a user's Python object, which has `predict`, `fit` and `predict`, or `embed`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, overload

import numpy as np

from data_contracts.errors import OpenFarmError, UsageError
from data_contracts.support.console import say
from data_contracts.support.progress import progress_bar
from evals.models.embeddings_file import checked_embeddings
from evals.models.model import UNKNOWN_TRAINING, Model, Prediction
from evals.models.predictions_file import read_labels
from evals.models.prior_knowledge import fitted_part
from evals.models.probabilities import checked_scores, disagreement
from evals.models.probe import Embedding, Probe
from evals.runs.results import ModelInfo
from evals.tasks.input import Input
from evals.tasks.sampling import storage_order
from evals.tasks.task import Example, Task

_EMBED_AT_ONCE = 32
_ROWS_TO_TRY_UNFITTED = 64


def model_of(user_object: object) -> Model:
    if isinstance(user_object, type):
        raise UsageError(f"{user_object.__name__} is a class. Pass an object of it: {user_object.__name__}().")
    if hasattr(user_object, "predict"):
        return _Predictor(user_object)
    if hasattr(user_object, "embed"):
        info = ModelInfo(kind="python", is_fitted=True, warnings=(UNKNOWN_TRAINING,))
        return Probe(partial(_embed, user_object), info)
    raise UsageError(
        f"A {type(user_object).__name__} is no model. Give it predict(inputs), with fit(inputs, labels), or "
        "embed(inputs)."
    )


class _Predictor(Model):
    def __init__(self, user_object: Any) -> None:
        self._object, is_fitted = user_object, hasattr(user_object, "fit")
        self.info = ModelInfo(kind="python", is_fitted=is_fitted, warnings=() if is_fitted else (UNKNOWN_TRAINING,))
        self._takes_numbers = False
        self._uses_scores = True

    def prepare(self, task: Task, examples: Sequence[Example]) -> None:
        self._task = task
        self._fitted_part = fitted_part(self._fresh_copy()) if self.info.is_fitted else None

    def fit(self, examples: Sequence[Example], inner_folds: Mapping[str, int]) -> None:
        """Keep the rows for `predict`, since an object that needs numbered labels may fail in either step."""
        self._train = _in_order(examples)

    def predict(self, examples: Sequence[Example]) -> list[Prediction]:
        if not self.info.is_fitted:
            return self._predictions(self._object, examples, [], self._task.info.labels)
        if self._task.info.label_kind.is_measurement:
            return self._fit_and_predict(examples, as_numbers=False)
        if self._takes_numbers:
            return self._fit_and_predict(examples, as_numbers=True)
        try:
            return self._fit_and_predict(examples, as_numbers=False)
        except (ValueError, TypeError, IndexError) as refusal:
            try:
                predictions = self._fit_and_predict(examples, as_numbers=True)
            except Exception:
                raise refusal from refusal.__cause__
        self._takes_numbers = True
        return predictions

    def review(self, examples: Sequence[Example]) -> None:
        """Warn if a fresh copy has learnt something already, perhaps through a class or a global variable."""
        if part := self._fitted_part:
            sign = f"holds a {part} that is fitted already"
        elif self._answers_unfitted(examples):
            sign = "tells rows apart before it is fitted"
        else:
            return
        warning = (
            f"This score may be too high: a fresh copy of the model {sign}, so it keeps what it had learnt. If it "
            "learnt from these animals, they are not held out. Pass an object that has never been fitted."
        )
        if warning not in self.info.warnings:
            say(f"warning: {warning}")
            self.warn(warning)

    def _fit_and_predict(self, examples: Sequence[Example], *, as_numbers: bool) -> list[Prediction]:
        fresh, targets = self._fresh_copy(), [example.target for example in self._train]
        # Only the classes of this fold are numbered, as XGBoost allows no gaps.
        classes = [label for label in self._task.info.labels if label in targets] if as_numbers else []
        labels = np.array([classes.index(target) for target in targets]) if as_numbers else targets
        if self._task.info.label_kind.is_measurement:
            labels = np.array(targets, float)
        with _explaining_inputs():
            fresh.fit(_LazyInputs(self._task, self._train), labels)
        return self._predictions(fresh, examples, classes, targets)

    def _predictions(
        self, user_object: Any, examples: Sequence[Example], numbered_classes: Sequence[str], known: Sequence[str]
    ) -> list[Prediction]:
        """Return the object's labels, with its probabilities if it gives any that can be read."""
        labels = _labels(user_object, self._task, examples, numbered_classes)
        if hasattr(user_object, "predict_proba") and self._uses_scores and self._task.info.label_kind.has_classes:
            try:
                scores = _scores(user_object, self._task, examples, numbered_classes, known)
                predictions = [Prediction(*both) for both in zip(labels, scores, strict=True)]
                # Without `classes_` the order of the columns is a guess, which the labels must bear out.
                if not hasattr(user_object, "classes_") and (fault := disagreement(predictions, allowed=0.1)):
                    raise ValueError(f"{fault}, so set classes_ to the labels in the order of the columns")
                return predictions
            except Exception as error:  # the labels can be scored all the same
                self._uses_scores, fault = False, str(error).removesuffix(".")
                self.warn(f"{type(user_object).__name__}.predict_proba is not used: {fault}. The run has no AUC.")
        return [Prediction(label) for label in labels]

    def _fresh_copy(self) -> Any:
        """Return an unfitted copy of an estimator, or a deep copy of anything else."""
        from sklearn.base import clone

        try:
            return clone(self._object, safe=False)
        except Exception as error:
            raise OpenFarmError(
                f"Each fold needs a fresh copy of the {type(self._object).__name__}, but it cannot be copied "
                f"({error}). Create its locks, clients and sessions in fit, or give it a method __sklearn_clone__ that "
                "returns a new, unfitted object."
            ) from error

    def _answers_unfitted(self, examples: Sequence[Example]) -> bool:
        classes = self._task.info.labels if self._takes_numbers else []
        try:
            labels = _labels(self._fresh_copy(), self._task, examples[:_ROWS_TO_TRY_UNFITTED], classes)
        except Exception:  # as an unfitted model should
            return False
        return len(set(labels)) > 1


@contextmanager
def _explaining_inputs() -> Iterator[None]:
    """Add advice to the error of an estimator that expected a table of numbers, and failed deep inside NumPy."""
    try:
        yield
    except (TypeError, ValueError) as error:
        if "'Input'" in str(error) or "array=[Input(" in str(error):
            error.add_note(
                "The model is given a sequence of evals.Input, not an array. Begin a Pipeline with a "
                "FunctionTransformer that turns each one's sound, image, text or fields into a row of numbers."
            )
        raise


def _labels(user_object: Any, task: Task, examples: Sequence[Example], numbered_classes: Sequence[str]) -> list[str]:
    ordered, origin = _in_order(examples), f"{type(user_object).__name__}.predict"
    with _explaining_inputs():
        returned = user_object.predict(_LazyInputs(task, ordered))
    returned = returned.tolist() if hasattr(returned, "tolist") else returned
    answers = list(returned) if isinstance(returned, Iterable) and not isinstance(returned, str) else []
    if len(answers) != len(examples):
        raise OpenFarmError(f"{origin} was given {len(examples):,} inputs, and must return a label for each.")
    labels = dict(zip(ordered, _read_classes(task, answers, numbered_classes, origin), strict=True))
    return [labels[example] for example in examples]


def _scores(
    user_object: Any, task: Task, examples: Sequence[Example], numbered_classes: Sequence[str], known: Sequence[str]
) -> list[dict[str, float]]:
    """Read `predict_proba`. As in scikit-learn, its columns are those of `classes_`, or else the sorted labels."""
    ordered = _in_order(examples)
    table = np.asarray(user_object.predict_proba(_LazyInputs(task, ordered)), np.float64)
    if hasattr(user_object, "classes_"):
        classes = _read_classes(task, list(user_object.classes_), numbered_classes, "its classes_")
    else:
        classes = list(numbered_classes) or sorted(set(known))
    if table.shape != (len(examples), len(classes)):
        raise ValueError(f"it must return a row for each input and a column for each of {len(classes)} classes")
    rows = dict(zip(ordered, table.tolist(), strict=True))
    return [checked_scores(dict(zip(classes, rows[example], strict=True))) for example in examples]


def _read_classes(task: Task, answers: Sequence[Any], numbered_classes: Sequence[str], origin: str) -> list[str]:
    if label_of := dict(enumerate(numbered_classes)):
        answers = [label_of.get(answer, f"class number {answer}") for answer in answers]
    return read_labels(task, answers, origin)


def _embed(encoder: Any, task: Task, examples: Sequence[Example]) -> list[Embedding | None]:
    vectors, origin = [], f"{type(encoder).__name__}.embed"
    say(f"Embedding {len(examples):,} rows of {task.info.name}")
    with progress_bar("Embedding", len(examples), "row") as bar:
        for start in range(0, len(examples), _EMBED_AT_ONCE):
            batch = examples[start : start + _EMBED_AT_ONCE]
            returned = encoder.embed([task.inputs(example) for example in batch])
            vectors += list(checked_embeddings(returned, [row.id for row in batch], origin))
            bar.update(len(batch))
    return [{0: vector} for vector in checked_embeddings(vectors, [row.id for row in examples], origin)]


def _in_order(examples: Sequence[Example]) -> list[Example]:
    """Sort rows as they lie on disk, which is quickest to read and says nothing of their labels."""
    return sorted(examples, key=lambda example: (storage_order(example), example.id))


class _LazyInputs(Sequence[Input]):
    """Decodes each row only when it is asked for, as a dataset's sound need not fit in memory."""

    def __init__(self, task: Task, examples: Sequence[Example]) -> None:
        self._task, self._examples = task, examples

    def __len__(self) -> int:
        return len(self._examples)

    @overload
    def __getitem__(self, index: int) -> Input: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Input]: ...
    def __getitem__(self, index: int | slice) -> Input | Sequence[Input]:
        if isinstance(index, slice):
            return _LazyInputs(self._task, self._examples[index])
        return self._task.inputs(self._examples[index])
