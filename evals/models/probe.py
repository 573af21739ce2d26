"""Fits a linear probe on frozen embeddings. Its layer and strength are chosen on the training rows alone."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from types import MappingProxyType

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from evals.models.model import LinearFit, Model, Prediction, Tuning, as_numbers, most_probable
from evals.models.ridge import Floats, Ints, Ridge, Training, fit_ridge, fit_ridges
from evals.runs.results import ModelInfo
from evals.tasks.task import Example, Task

Embedding = Mapping[int, Floats]
"""An embedding has a vector for each layer."""
Embed = Callable[[Task, Sequence[Example]], Sequence[Embedding | None]]

# The ridge penalty for each dimension, on standardised embeddings and weights that add up to 1. Strongest first,
# so that a tie goes to the simpler probe.
_STRENGTHS = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5)
# Shrinking changes few of a classifier's answers, but saves a regression that has found little.
_REGRESSION_STRENGTHS = (1.0, *_STRENGTHS)
# Ridge scores lie about 1 apart, so these bounds reach from nearly certain to nearly even probabilities.
_TEMPERATURES = (0.02, 100)
_DEFAULT_TEMPERATURE = 0.25
# The scores of the classes that were trained on add up to 0, so this is never the largest.
_SCORE_OF_UNSEEN_CLASS = -1.0

NO_FIELDS: Mapping[str, object] = MappingProxyType({"include_tabular_data": False, "include_region_context": False})
"""A probe never gets a row's fields. With these arguments, the baseline beside it gets none either."""


class Probe(Model):
    can_fit_in_threads = True
    why_missing = "There is no embedding for this row."

    def __init__(self, embed: Embed, info: ModelInfo) -> None:
        self._embed, self.info = embed, info

    def prepare(self, task: Task, examples: Sequence[Example]) -> None:
        embedded = {row: found for row, found in zip(examples, self._embed(task, examples), strict=True) if found}
        if missing := len(examples) - len(embedded):
            self.warn(
                f"{missing:,} row(s) of {task.info.name} have no embedding, and are neither scored nor learnt from."
            )
        self._is_measurement = task.info.label_kind.is_measurement
        self._position = {row: index for index, row in enumerate(embedded)}
        # The layers stand side by side in one table, which is the only copy of the embeddings.
        first = next(iter(embedded.values()), {})
        edges = np.cumsum([0, *map(len, first.values())])
        self._table = np.empty((len(embedded), edges[-1]), np.result_type(np.float32, *first.values()))
        self._layers = dict(zip(first, np.hsplit(self._table, edges[1:-1]), strict=False))
        for row, embedding in zip(self._table, embedded.values(), strict=True):
            np.concatenate([embedding[layer] for layer in first], out=row)

    def fit(self, examples: Sequence[Example], inner_folds: Mapping[str, int]) -> Tuning | None:
        train = [row for row in examples if row in self._position]
        self._known = np.array([self._position[row] for row in train], np.intp)
        if not train:
            return None
        folds, targets = np.array([inner_folds[row.id] for row in train]), [row.target for row in train]
        if self._is_measurement:
            training = Training(self._known, np.array(targets, float)[:, None], np.zeros_like(self._known))
            self._classes, self._tuning = [], _tune_regression(self._layers, training, folds)
        else:
            classes, labels = np.unique(targets, return_inverse=True)
            self._classes, training = classes.tolist(), Training(self._known, np.eye(len(classes))[labels], labels)
            self._tuning, self._temperature = _tune(self._layers, training, folds)
        self._ridge = fit_ridge(self._layers[self._tuning.layer], training, self._tuning.alpha)
        return self._tuning

    def predict(self, examples: Sequence[Example]) -> list[Prediction | None]:
        test = [row for row in examples if row in self._position]
        if not (len(self._known) and test):
            return [None] * len(examples)
        table, asked = self._layers[self._tuning.layer], np.array([self._position[row] for row in test])
        if self._is_measurement:
            predictions = as_numbers(_values(self._ridge, table, asked)[0])
        else:
            (scores,) = _scores(self._ridge, table, asked)
            predictions = most_probable(self._classes, softmax(scores / self._temperature, axis=1))
        found = dict(zip(test, predictions, strict=True))
        return [found.get(row) for row in examples]

    def linear_fit(self) -> LinearFit:
        centre, spread, (weights,), bias = self._ridge
        if not self._is_measurement:
            weights, bias = weights / self._temperature, np.zeros_like(bias)
        rows = (self._layers[self._tuning.layer][self._known] - centre) / spread
        return LinearFit(self._classes, weights, bias, rows, None, self._tuning.layer, centre, spread)

    def forget(self) -> None:
        del self._table, self._layers, self._position

    def features(self, examples: Sequence[Example]) -> tuple[list[Example], Floats]:
        """Join all the layers, since choosing one would use the labels."""
        asked = set(examples)
        rows = [row for row in self._position if row in asked]
        is_all = len(rows) == len(self._table)
        return rows, self._table if is_all else self._table[[self._position[row] for row in rows]]


def _tune(layers: Mapping[int, Floats], training: Training, folds: Ints) -> tuple[Tuning, float]:
    """Return the layer and strength that have the best balanced accuracy over the inner folds, and a temperature."""
    if len(set(folds)) < 2:  # one group cannot be held out from itself
        return Tuning(list(layers)[len(layers) // 2], _STRENGTHS[len(_STRENGTHS) // 2]), _DEFAULT_TEMPERATURE
    labels = training.labels
    weights = 1 / np.bincount(labels)[labels]
    best, scores = max(
        _held_out(_scores, layers, training, folds, _STRENGTHS),
        key=lambda tried: round(weights @ (tried[1].argmax(axis=1) == labels), 9),
    )

    def log_loss(log_temperature: float) -> float:
        logs = log_softmax(scores / np.exp(log_temperature), axis=1)
        return -float(weights @ logs[np.arange(len(labels)), labels])

    return best, float(np.exp(minimize_scalar(log_loss, bounds=np.log(_TEMPERATURES), options={"xatol": 1e-3}).x))


def _tune_regression(layers: Mapping[int, Floats], training: Training, folds: Ints) -> Tuning:
    """Return the layer and strength that have the least squared error over the inner folds."""
    if len(set(folds)) < 2:
        return Tuning(list(layers)[len(layers) // 2], _STRENGTHS[0])
    tried = _held_out(_values, layers, training, folds, _REGRESSION_STRENGTHS)
    return min(tried, key=lambda each: np.square(each[1] - training.targets[:, 0]).sum())[0]


def _held_out(
    predict: Callable[[Ridge, Floats, Ints], Floats],
    layers: Mapping[int, Floats],
    training: Training,
    folds: Ints,
    alphas: Sequence[float],
) -> Iterator[tuple[Tuning, Floats]]:
    """Yield each layer and strength, with what is predicted of every training row when its inner fold is held out."""
    tests = folds == np.unique(folds)[:, None]
    in_row_order = np.argsort(np.nonzero(tests)[1])
    for layer, table in layers.items():
        ridges = fit_ridges(table, training, ~tests, alphas)
        by_fold = [predict(ridge, table, training.rows[test]) for ridge, test in zip(ridges, tests, strict=True)]
        for alpha, predicted in zip(alphas, np.concatenate(by_fold, axis=1), strict=True):
            yield Tuning(layer, alpha), predicted[in_row_order]


def _scores(ridge: Ridge, table: Floats, rows: Ints) -> Floats:
    """Return scores by strength, row and class, whose largest is the answer of a class-weighted `RidgeClassifier`."""
    # A class's bias is its share of the weight. Scores are rounded, so that the last bits never choose a class.
    return np.where(ridge.bias > 1e-9, np.round(ridge.deviations(table, rows), 9), _SCORE_OF_UNSEEN_CLASS)


def _values(ridge: Ridge, table: Floats, rows: Ints) -> Floats:
    """Return a regression's predictions, by strength and row."""
    return (ridge.deviations(table, rows) + ridge.bias)[:, :, 0]
