"""Fits a linear probe on frozen embeddings. Its layer and strength are chosen on the training rows alone."""

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from evals.models.model import LinearFit, Model, Prediction, Tuning, as_numbers, most_probable
from evals.runs.results import ModelInfo
from evals.tasks.task import Example, Task

Floats = NDArray[np.floating]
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
        layers = next(iter(embedded.values()), ())
        self._layers = {layer: np.stack([embedding[layer] for embedding in embedded.values()]) for layer in layers}

    def fit(self, examples: Sequence[Example], inner_folds: Mapping[str, int]) -> Tuning | None:
        train = [row for row in examples if row in self._position]
        self._known = [self._position[row] for row in train]
        if not train:
            return None
        tables = {layer: table[self._known] for layer, table in self._layers.items()}
        folds = np.array([inner_folds[row.id] for row in train])
        if self._is_measurement:
            self._values = np.array([row.target for row in train], float)
            self._tuning = _tune_regression(tables, self._values, folds)
            return self._tuning
        classes, self._labels = np.unique([row.target for row in train], return_inverse=True)
        self._classes: list[str] = classes.tolist()
        self._tuning, self._temperature = _tune(tables, self._labels, folds)
        return self._tuning

    def predict(self, examples: Sequence[Example]) -> list[Prediction | None]:
        test = [row for row in examples if row in self._position]
        if not (self._known and test):
            return [None] * len(examples)
        table, asked = self._layers[self._tuning.layer], [self._position[row] for row in test]
        train, alphas = table[self._known], [self._tuning.alpha]
        if self._is_measurement:
            predictions = as_numbers(ridge_values(train, self._values, table[asked], alphas)[0])
        else:
            (scores,) = ridge_scores(train, self._labels, table[asked], alphas, len(self._classes))
            predictions = most_probable(self._classes, softmax(scores / self._temperature, axis=1))
        found = dict(zip(test, predictions, strict=True))
        return [found.get(row) for row in examples]

    def linear_fit(self) -> LinearFit:
        train = self._layers[self._tuning.layer][self._known]
        if self._is_measurement:
            centre, spread, (weights,) = _ridge(train, *_centred(self._values), [self._tuning.alpha])
            classes, bias = [], self._values.mean(keepdims=True)
        else:
            centre, spread, (weights,) = _ridge(train, *_one_hot(self._labels), [self._tuning.alpha])
            classes, weights, bias = self._classes, weights / self._temperature, np.zeros(len(self._classes))
        return LinearFit(classes, weights, bias, (train - centre) / spread, None, self._tuning.layer, centre, spread)

    def features(self, examples: Sequence[Example]) -> tuple[list[Example], Floats]:
        """Join all the layers, since choosing one would use the labels."""
        rows = [row for row in examples if row in self._position]
        positions = [self._position[row] for row in rows]
        return rows, np.hstack([np.empty((len(rows), 0), np.float32), *(t[positions] for t in self._layers.values())])


def _tune(layers: Mapping[int, Floats], labels: NDArray[np.intp], folds: NDArray[np.intp]) -> tuple[Tuning, float]:
    """Return the layer and strength that have the best balanced accuracy over the inner folds, and a temperature."""
    if len(set(folds)) < 2:  # one group cannot be held out from itself
        return Tuning(list(layers)[len(layers) // 2], _STRENGTHS[len(_STRENGTHS) // 2]), _DEFAULT_TEMPERATURE
    classes, weights = labels.max() + 1, 1 / np.bincount(labels)[labels]
    scores: dict[Tuning, Floats] = {}
    for layer, table in layers.items():
        by_strength = np.empty((len(_STRENGTHS), len(labels), classes))
        for test in (folds == fold for fold in set(folds)):
            by_strength[:, test] = ridge_scores(table[~test], labels[~test], table[test], _STRENGTHS, classes)
        scores |= {Tuning(layer, alpha): found for alpha, found in zip(_STRENGTHS, by_strength, strict=True)}
    best = max(scores, key=lambda tuning: round(weights @ (scores[tuning].argmax(axis=1) == labels), 9))

    def log_loss(log_temperature: float) -> float:
        logs = log_softmax(scores[best] / np.exp(log_temperature), axis=1)
        return -float(weights @ logs[np.arange(len(labels)), labels])

    return best, float(np.exp(minimize_scalar(log_loss, bounds=np.log(_TEMPERATURES), options={"xatol": 1e-3}).x))


def ridge_scores(
    train: Floats, labels: NDArray[np.intp], test: Floats, alphas: Sequence[float], classes: int
) -> Floats:
    """Return scores by strength, row and class, whose largest is the answer of a class-weighted `RidgeClassifier`."""
    seen, labels = np.unique(labels, return_inverse=True)
    centre, spread, coefficients = _ridge(train, *_one_hot(labels), alphas)
    scores = np.full((len(alphas), len(test), classes), _SCORE_OF_UNSEEN_CLASS)
    # Rounded, so that where nothing tells the classes apart, the last bits do not choose.
    scores[:, :, seen] = np.round((test - centre) / spread @ coefficients, 9)
    return scores


def _tune_regression(layers: Mapping[int, Floats], values: Floats, folds: NDArray[np.intp]) -> Tuning:
    """Return the layer and strength that have the least squared error over the inner folds."""
    if len(set(folds)) < 2:
        return Tuning(list(layers)[len(layers) // 2], _STRENGTHS[0])
    errors: dict[Tuning, float] = {}
    for layer, table in layers.items():
        squares = np.zeros(len(_REGRESSION_STRENGTHS))
        for test in (folds == fold for fold in set(folds)):
            predicted = ridge_values(table[~test], values[~test], table[test], _REGRESSION_STRENGTHS)
            squares += np.square(predicted - values[test]).sum(axis=1)
        errors |= {Tuning(layer, alpha): error for alpha, error in zip(_REGRESSION_STRENGTHS, squares, strict=True)}
    return min(errors, key=errors.__getitem__)


def ridge_values(train: Floats, values: Floats, test: Floats, alphas: Sequence[float]) -> Floats:
    """Return a ridge regression's predictions, by strength and row."""
    centre, spread, coefficients = _ridge(train, *_centred(values), alphas)
    return np.asarray(((test - centre) / spread @ coefficients)[:, :, 0] + values.mean())


def _one_hot(labels: NDArray[np.intp]) -> tuple[Floats, Floats]:
    """Return the centred targets of a classifier, and the weights with which all classes count alike."""
    classes = labels.max() + 1
    return np.eye(classes)[labels] - 1 / classes, 1 / (classes * np.bincount(labels)[labels])


def _centred(values: Floats) -> tuple[Floats, Floats]:
    return (values - values.mean())[:, None], np.full(len(values), 1 / len(values))


def _ridge(train: Floats, targets: Floats, weights: Floats, alphas: Sequence[float]) -> tuple[Floats, Floats, Floats]:
    """Return each dimension's centre and spread, and the coefficients at each strength, from one Gram matrix."""
    train = train.astype(np.float64)
    centre, spread = weights @ train, train.std(axis=0)
    spread[spread <= 1e-6 * np.abs(centre)] = np.inf
    x = (train - centre) / spread * np.sqrt(weights)[:, None]
    y = targets * np.sqrt(weights)[:, None]
    is_wide = x.shape[1] > len(x)
    gram, right = (x @ x.T, y) if is_wide else (x.T @ x, x.T @ y)
    solutions = np.array([cho_solve(cho_factor(gram + a * x.shape[1] * np.eye(len(gram))), right) for a in alphas])
    return centre, spread, x.T @ solutions if is_wide else solutions
