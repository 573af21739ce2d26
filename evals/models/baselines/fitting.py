"""Which rows a baseline learns from: the training rows, or the other groups when every animal is scored."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from data_contracts.errors import OpenFarmError
from evals.models.baselines import classifiers
from evals.models.baselines.features import Description, describe_conditions, describe_inputs
from evals.tasks.sampling import storage_order
from evals.tasks.task import Example, Task

FOLDS = 10


class Baseline(NamedTuple):
    describe: Callable[[Task, Example], Description]
    classify: Callable[[Sequence[Description], Sequence[str], Sequence[Description]], list[str]]


MAJORITY = Baseline(lambda _task, _example: Description(), classifiers.majority)
FEATURES = Baseline(describe_inputs, classifiers.logistic_regression)
CONDITIONS = Baseline(describe_conditions, classifiers.random_forest)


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
    needed = {id(example): example for known, asked in folds for example in (*known, *asked)}
    described = {id(row): baseline.describe(task, row) for row in sorted(needed.values(), key=storage_order)}
    predictions: dict[str, str] = {}
    for known, asked in folds:
        labels = baseline.classify(
            [described[id(example)] for example in known],
            [example.target for example in known],
            [described[id(example)] for example in asked],
        )
        predictions.update(zip((example.id for example in asked), labels, strict=True))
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
