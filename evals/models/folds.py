"""Which rows a fitted model learns from: the training rows, or the other folds when every animal is scored."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from data_contracts.errors import OpenFarmError
from data_contracts.support.files import sha256
from data_contracts.support.progress import progress_bar
from evals.tasks.sampling import storage_order
from evals.tasks.task import ALL, Example, Task

ROWS, ANIMAL, GROUP, SITE = RUNGS = ("rows", "animal", "group", "site")
"""What the ladder holds out, from the least strict. `group` gives a run its own score."""
_FOLDS_WITHOUT_FOLD_IDS = 10
_MOST_SITE_FOLDS = 10

Predictions = dict[str, dict[str, str]]
"""Labels by rung, then by row id."""


@dataclass(frozen=True)
class Fold:
    rung: str
    name: str
    train: list[Example]
    """Sorted by id, so that no seed moves a fit."""
    test: list[Example]


Fit = Callable[[Fold], Sequence[str | None]]
"""Learns from a fold's training rows, and labels its test rows."""
Learner = Callable[[Task, Sequence[Example]], Fit]
"""Is first shown all the rows that its folds will hold, to compute their features once."""


def can_learn(task: Task) -> bool:
    if task.info.kind == "graded":
        return False
    if task.info.split == ALL:
        return len({example.group_id for example in _trainable(task)}) > 1
    return bool(task.training_examples(capped=False))


def cross_predict(learner: Learner, task: Task, examples: Sequence[Example], *, ladder: bool) -> Predictions:
    """Each example's label from a fit that never saw its group; with `ladder`, on the other rungs too."""
    if not can_learn(task):
        raise OpenFarmError(
            f"{task.info.name} has no training rows here that a model could learn from. Name a chat model with -m."
        )
    folds = list(_folds(task, examples, ladder))
    # Keyed by object, as ids need only be unique within a split.
    needed = {id(example): example for fold in folds for example in (*fold.train, *fold.test)}
    fit = learner(task, sorted(needed.values(), key=storage_order))
    predictions: Predictions = {GROUP: {}}
    with progress_bar("Fitting", len(folds), "fold") as bar:
        for fold in folds:
            labels = zip(fold.test, fit(fold), strict=True)
            predictions.setdefault(fold.rung, {}).update((row.id, label) for row, label in labels if label is not None)
            bar.update()
    return predictions


def assign_folds(examples: Sequence[Example], rung: str, count: int) -> dict[str, int]:
    """By row id. Rows are dealt out class by class. Larger units go largest first into the emptiest fold."""
    if rung == ROWS:
        dealt = sorted(examples, key=lambda example: (example.target, sha256(example.id)))
        return {example.id: place % count for place, example in enumerate(dealt)}
    units = {example.id: _unit(example, rung) for example in examples}
    sizes, folds = [0] * count, {}
    for unit, rows in sorted(Counter(units.values()).items(), key=lambda item: (-item[1], item[0])):
        folds[unit] = sizes.index(min(sizes))
        sizes[folds[unit]] += rows
    return {row_id: folds[unit] for row_id, unit in units.items()}


def _unit(example: Example, rung: str) -> str:
    return {ANIMAL: example.animal or example.group_id, GROUP: example.group_id, SITE: example.site or ""}[rung]


def _trainable(task: Task) -> list[Example]:
    """The rows of extra splits have no fold, and are never trained on."""
    pool = sorted(task.uncapped_examples(), key=lambda example: example.id)
    return [example for example in pool if example.fold is not None] or pool


def _folds(task: Task, examples: Sequence[Example], ladder: bool) -> Iterator[Fold]:
    if task.info.split != ALL:
        training = sorted(task.training_examples(capped=False), key=lambda example: example.id)
        yield Fold(GROUP, task.info.split, training, list(examples))
        return
    trainable = _trainable(task)
    stored = {example.id: example.fold for example in trainable if example.fold is not None}
    count = len(set(stored.values())) or _FOLDS_WITHOUT_FOLD_IDS
    yield from _split(GROUP, stored or assign_folds(trainable, GROUP, count), trainable, examples)
    if not ladder:
        return
    yield from _split(ROWS, assign_folds(trainable, ROWS, count), trainable, examples)
    if len({_unit(example, ANIMAL) for example in trainable}) > len({example.group_id for example in trainable}):
        yield from _split(ANIMAL, assign_folds(trainable, ANIMAL, count), trainable, examples)
    if len({example.site for example in trainable} - {None}) > 1:
        yield from _site_folds(task.uncapped_examples(), trainable, examples)


def _split(
    rung: str, fold_of: Mapping[str, int], trainable: Sequence[Example], examples: Sequence[Example]
) -> Iterator[Fold]:
    for fold in sorted({fold_of.get(example.id) for example in examples}, key=str):
        train = [example for example in trainable if fold_of[example.id] != fold]
        test = [example for example in examples if fold_of.get(example.id) == fold]
        yield Fold(rung, "extra splits" if fold is None else str(fold), train, test)


def _site_folds(pool: Sequence[Example], trainable: Sequence[Example], examples: Sequence[Example]) -> list[Fold]:
    """A group that was seen at the held-out site is not trained on. Empty if that leaves a site no training rows."""
    fold_of = assign_folds(pool, SITE, _MOST_SITE_FOLDS)
    folds = []
    for number in sorted({fold_of[example.id] for example in examples}):
        seen = {example.group_id for example in pool if fold_of[example.id] == number}
        train = [example for example in trainable if example.group_id not in seen]
        folds.append(Fold(SITE, str(number), train, [example for example in examples if fold_of[example.id] == number]))
    return folds if all(fold.train for fold in folds) else []
