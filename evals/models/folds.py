"""Which rows a baseline learns from: the training rows, or the other groups when every animal is scored."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from data_contracts.errors import OpenFarmError
from evals.models.baselines import classifiers
from evals.models.baselines.features import FeatureSet, condition_features, input_features
from evals.tasks.sampling import storage_order
from evals.tasks.task import Example, Task

FOLDS = 10


class Baseline(NamedTuple):
    extract: Callable[[Task, Example], FeatureSet]
    classify: Callable[[Sequence[FeatureSet], Sequence[str], Sequence[FeatureSet]], list[str]]


MAJORITY = Baseline(lambda _task, _example: FeatureSet(), classifiers.majority)
FEATURES = Baseline(input_features, classifiers.logistic_regression)
CONDITIONS = Baseline(condition_features, classifiers.random_forest)


def can_learn(task: Task) -> bool:
    if task.info.kind == "graded":
        return False
    if task.info.split == "all":
        return len({example.group_id for example in task.examples()}) > 1
    return bool(task.training_examples(capped=False))


def fit_and_predict(baseline: Baseline, task: Task, examples: Sequence[Example]) -> list[str]:
    if not can_learn(task):
        raise OpenFarmError(
            f"{task.info.name} has no training rows here that a baseline could learn from. Name a model with -m."
        )
    folds = list(_folds(task, examples))
    # Keyed by object, as ids need only be unique within a split.
    needed = {id(example): example for train, test in folds for example in (*train, *test)}
    extracted = {id(row): baseline.extract(task, row) for row in sorted(needed.values(), key=storage_order)}
    predictions: dict[str, str] = {}
    for train, test in folds:
        labels = baseline.classify(
            [extracted[id(example)] for example in train],
            [example.target for example in train],
            [extracted[id(example)] for example in test],
        )
        predictions.update(zip((example.id for example in test), labels, strict=True))
    return [predictions[example.id] for example in examples]


def assign_folds(groups: Sequence[str], count: int = FOLDS) -> dict[str, int]:
    """Whole groups, largest first, each into the fold that has the fewest rows so far."""
    sizes = [0] * count
    folds = {}
    for group, rows in sorted(Counter(groups).items(), key=lambda item: (-item[1], item[0])):
        folds[group] = sizes.index(min(sizes))
        sizes[folds[group]] += rows
    return folds


def _folds(task: Task, examples: Sequence[Example]) -> Iterator[tuple[list[Example], list[Example]]]:
    """Pairs of the rows to learn from and the rows to label. The former are sorted, so no seed moves a fit."""
    if task.info.split != "all":
        if examples:
            yield sorted(task.training_examples(capped=False), key=lambda example: example.id), list(examples)
        return
    pool = sorted(task.examples(), key=lambda example: example.id)
    fold_of = assign_folds([example.group_id for example in pool])
    for fold in sorted({fold_of[example.group_id] for example in examples}):
        yield (
            [example for example in pool if fold_of[example.group_id] != fold],
            [example for example in examples if fold_of[example.group_id] == fold],
        )
