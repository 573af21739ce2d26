"""Chooses the rows that a model learns from: the training rows, or the other folds when every animal is scored."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from data_contracts.support.files import sha256
from evals.tasks.task import Example, Task

ROWS, ANIMAL, GROUP, SITE = RUNGS = ("rows", "animal", "group", "site")
"""The rungs of the ladder say what is held out, from the least strict. `group` gives a run its score."""
_FOLDS_WITHOUT_FOLD_IDS = 10
_MOST_SITE_FOLDS = 10
_INNER_FOLDS = 5


@dataclass(frozen=True)
class Fold:
    rung: str
    name: str
    train: list[Example]
    test: list[Example]

    @property
    def inner_folds(self) -> dict[str, int]:
        """Return folds of the training rows that hold out what this fold does, or groups in place of sites."""
        return _assign_folds(self.train, GROUP if self.rung == SITE else self.rung, _INNER_FOLDS)


def can_learn(task: Task) -> bool:
    if task.info.label_kind.is_free_text:
        return False
    if task.info.uses_folds:
        return len({example.group_id for example in task.trainable()}) > 1
    return bool(task.training_examples(capped=False))


def _assign_folds(examples: Sequence[Example], rung: str, count: int) -> dict[str, int]:
    """Return each row's fold. Rows are dealt out by class, and larger units go largest first to the emptiest fold."""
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


def group_folds(task: Task) -> dict[Example, int]:
    """Return the fold of each row that may be trained on: the release's own, or one dealt here if it has none."""
    trainable = task.trainable()
    stored = {example: example.fold for example in trainable if example.fold is not None}
    dealt = {} if stored else _assign_folds(trainable, GROUP, _FOLDS_WITHOUT_FOLD_IDS)
    return stored or {example: dealt[example.id] for example in trainable}


def make_folds(task: Task, examples: Sequence[Example], ladder: bool) -> Iterator[Fold]:
    if not task.info.uses_folds:
        training = sorted(task.training_examples(capped=False), key=lambda example: example.id)
        yield Fold(GROUP, task.info.split, training, list(examples))
        return
    trainable = task.trainable()
    fold_of = {example.id: fold for example, fold in group_folds(task).items()}
    count = len({example.fold for example in trainable} - {None}) or _FOLDS_WITHOUT_FOLD_IDS
    yield from _split(GROUP, fold_of, trainable, examples)
    if not ladder:
        return
    yield from _split(ROWS, _assign_folds(trainable, ROWS, count), trainable, examples)
    if len({_unit(example, ANIMAL) for example in trainable}) > len({example.group_id for example in trainable}):
        yield from _split(ANIMAL, _assign_folds(trainable, ANIMAL, count), trainable, examples)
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
    """Return folds that each hold out a site, with all groups seen there, or none if one has nothing to train on."""
    fold_of = _assign_folds(pool, SITE, _MOST_SITE_FOLDS)
    folds = []
    for number in sorted({fold_of[example.id] for example in examples}):
        seen = {example.group_id for example in pool if fold_of[example.id] == number}
        train = [example for example in trainable if example.group_id not in seen]
        folds.append(Fold(SITE, str(number), train, [example for example in examples if fold_of[example.id] == number]))
    return folds if all(fold.train for fold in folds) else []
