"""A linear probe on frozen embeddings. Its layer and strength are chosen on each fold's training rows alone."""

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve

from evals.models.folds import GROUP, SITE, Fit, Fold, Predictions, assign_folds, cross_predict
from evals.models.model import LabelModel
from evals.runs.results import ModelInfo, ProbeChoice
from evals.tasks.task import Example, Task

Floats = NDArray[np.floating]
Embedding = Mapping[int, Floats]
"""A vector for each layer."""
Embed = Callable[[Task, Sequence[Example]], Sequence[Embedding | None]]

# The ridge penalty for each dimension, on standardised embeddings and weights that add up to 1. Strongest first,
# so that a tie goes to the simpler probe.
_STRENGTHS = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5)
_INNER_FOLDS = 5

NO_FIELDS: Mapping[str, object] = MappingProxyType({"include_tabular_data": False, "include_region_context": False})
"""The arguments for a probe that never gets a row's fields, so that the baseline beside it gets none either."""


class Probe(LabelModel):
    why_missing = "There is no embedding for this row."

    def __init__(self, embed: Embed, info: ModelInfo) -> None:
        self._embed, self.info = embed, info

    def predict(self, task: Task, examples: Sequence[Example]) -> Predictions:
        return cross_predict(self._learn, task, examples, ladder=True)

    def _learn(self, task: Task, examples: Sequence[Example]) -> Fit:
        embedded = {id(row): own for row, own in zip(examples, self._embed(task, examples), strict=True) if own}
        if missing := len(examples) - len(embedded):
            self.warn(
                f"{missing:,} row(s) of {task.info.name} have no embedding, and are neither scored nor learnt from."
            )
        place = {key: index for index, key in enumerate(embedded)}
        layers = {
            layer: np.stack([own[layer] for own in embedded.values()]) for layer in next(iter(embedded.values()), ())
        }

        def fit(fold: Fold) -> list[str | None]:
            train, test = ([row for row in rows if id(row) in place] for rows in (fold.train, fold.test))
            if not (train and test):
                return [None] * len(fold.test)
            known, asked = ([place[id(row)] for row in rows] for rows in (train, test))
            classes, labels = np.unique([row.target for row in train], return_inverse=True)
            inner = assign_folds(train, GROUP if fold.rung == SITE else fold.rung, _INNER_FOLDS)
            layer, alpha = _choose(
                {n: x[known] for n, x in layers.items()}, labels, np.array([inner[r.id] for r in train])
            )
            choice = ProbeChoice(task=task.info.name, rung=fold.rung, fold=fold.name, layer=layer, alpha=alpha)
            self.info = self.info.model_copy(update={"choices": (*self.info.choices, choice)})
            (answers,) = ridge_answers(layers[layer][known], labels, layers[layer][asked], [alpha])
            by_id = {row.id: str(classes[answer]) for row, answer in zip(test, answers, strict=True)}
            return [by_id.get(row.id) for row in fold.test]

        return fit


def _choose(layers: Mapping[int, Floats], labels: NDArray[np.intp], folds: NDArray[np.intp]) -> tuple[int, float]:
    """The layer and strength with the best balanced accuracy over the inner folds."""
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
    """The answers of a class-weighted ridge classifier at each strength.

    They are those of scikit-learn's `RidgeClassifier`, but one Gram matrix serves all the strengths.
    """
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
