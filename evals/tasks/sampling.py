"""Draws seeded samples. A row's place depends only on the seed and its id, so every machine draws the same."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import TypeVar

from data_contracts.support.files import sha256
from evals.tasks.task import Example, Task

Item = TypeVar("Item")
AnyTask = TypeVar("AnyTask", bound=Task)


def draw(examples: Iterable[Example], seed: int, budget: int = -1, *, balanced: bool = False) -> list[Example]:
    """Shuffle the rows, and keep at most `budget` of them if that is above 0."""
    shuffled = sorted(examples, key=lambda example: sha256(f"{seed}:{example.id}"))
    if budget <= 0:
        return shuffled
    if not balanced:
        return shuffled[:budget]
    labels = sorted({example.target for example in shuffled})
    room = Counter(
        {label: budget // len(labels) + (place < budget % len(labels)) for place, label in enumerate(labels)}
    )
    chosen = []
    for example in shuffled:
        if room[example.target] > 0:
            room[example.target] -= 1
            chosen.append(example)
    return chosen


def interleave(queues: Iterable[Sequence[Item]]) -> Iterator[Item]:
    """Take one item from each queue in turn, so that even a small sample reaches every task."""
    return (item for turn in zip_longest(*queues) for item in turn if item is not None)


def interleave_rows(tasks: Iterable[AnyTask], *, training: bool = False) -> Iterator[tuple[AnyTask, Example]]:
    return interleave(
        [(task, row) for row in (task.training_examples() if training else task.examples())] for task in tasks
    )


def storage_order(example: Example) -> tuple[str, int]:
    """Return a sort key under which rows have their media read from disk only once."""
    return (str(example.row.shard), example.row.row_group) if example.row and example.row.media_columns else ("", 0)
