"""Fits a linear probe on frozen embeddings. Its layer and strength are chosen on the training rows alone."""

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve

from evals.models.model import Model, Tuning
from evals.runs.results import ModelInfo
from evals.tasks.task import Example, Task

Floats = NDArray[np.floating]
Embedding = Mapping[int, Floats]
"""An embedding has a vector for each layer."""
Embed = Callable[[Task, Sequence[Example]], Sequence[Embedding | None]]

# The ridge penalty for each dimension, on standardised embeddings and weights that add up to 1. Strongest first,
# so that a tie goes to the simpler probe.
_STRENGTHS = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5)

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
        self._position = {row: index for index, row in enumerate(embedded)}
        layers = next(iter(embedded.values()), ())
        self._layers = {layer: np.stack([embedding[layer] for embedding in embedded.values()]) for layer in layers}

    def fit(self, examples: Sequence[Example], inner_folds: Mapping[str, int]) -> Tuning | None:
        train = [row for row in examples if row in self._position]
        self._known = [self._position[row] for row in train]
        if not train:
            return None
        self._classes, self._labels = np.unique([row.target for row in train], return_inverse=True)
        tables = {layer: table[self._known] for layer, table in self._layers.items()}
        self._tuning = Tuning(*_choose(tables, self._labels, np.array([inner_folds[row.id] for row in train])))
        return self._tuning

    def predict(self, examples: Sequence[Example]) -> list[str | None]:
        test = [row for row in examples if row in self._position]
        if not (self._known and test):
            return [None] * len(examples)
        table, asked = self._layers[self._tuning.layer], [self._position[row] for row in test]
        (answers,) = ridge_answers(table[self._known], self._labels, table[asked], [self._tuning.alpha])
        labels = {row: str(self._classes[answer]) for row, answer in zip(test, answers, strict=True)}
        return [labels.get(row) for row in examples]


def _choose(layers: Mapping[int, Floats], labels: NDArray[np.intp], folds: NDArray[np.intp]) -> tuple[int, float]:
    """Return the layer and strength that have the best balanced accuracy over the inner folds."""
    if len(set(folds)) < 2:  # one group cannot be held out from itself
        return list(layers)[len(layers) // 2], _STRENGTHS[len(_STRENGTHS) // 2]
    scores: dict[tuple[int, float], float] = {}
    for layer, table in layers.items():
        answers = np.empty((len(_STRENGTHS), len(labels)), np.intp)
        for held_out in (folds == fold for fold in set(folds)):
            answers[:, held_out] = ridge_answers(table[~held_out], labels[~held_out], table[held_out], _STRENGTHS)
        recalls = ((answers == labels) / np.bincount(labels)[labels]).sum(axis=1)
        scores |= {(layer, alpha): round(recall, 9) for alpha, recall in zip(_STRENGTHS, recalls, strict=True)}
    return max(scores, key=scores.__getitem__)


def ridge_answers(train: Floats, labels: NDArray[np.intp], test: Floats, alphas: Sequence[float]) -> NDArray[np.intp]:
    """Return the answers of scikit-learn's class-weighted `RidgeClassifier` at each strength, from one Gram matrix."""
    classes, labels = np.unique(labels, return_inverse=True)
    weights = 1 / (len(classes) * np.bincount(labels)[labels])
    train = train.astype(np.float64)
    centre, spread = weights @ train, train.std(axis=0)
    spread[spread <= 1e-6 * np.abs(centre)] = np.inf
    x, test = (train - centre) / spread * np.sqrt(weights)[:, None], (test - centre) / spread
    y = (np.eye(len(classes))[labels] - 1 / len(classes)) * np.sqrt(weights)[:, None]
    is_wide = x.shape[1] > len(x)
    gram, left, right = (x @ x.T, test @ x.T, y) if is_wide else (x.T @ x, test, x.T @ y)
    solutions = (cho_solve(cho_factor(gram + alpha * x.shape[1] * np.eye(len(gram))), right) for alpha in alphas)
    # Rounded, so that where nothing tells the classes apart, the last bits do not choose.
    scores = [np.round(left @ solution, 9) for solution in solutions]
    answers: NDArray[np.intp] = classes[np.argmax(scores, axis=2)]
    return answers
