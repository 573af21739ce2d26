"""Counts each group's rows by class, for the solvers of the split and the folds."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass

from data_contracts.contract import Value
from pipelines.core.draft import Item
from pipelines.sources.source import Source

# A measurement is stratified on its ranges. No column has an empty name.
_RANGE = ""


@dataclass(frozen=True)
class Strata:
    by_group: dict[str, Counter[Hashable]]
    shared: list[Hashable]
    """Each of these classes should be divided in the wanted shares."""
    required: list[Hashable]
    """These are the classes of the main label."""


def count_strata(items: Iterable[Item], group_of: Callable[[Item], str], source: Source) -> Strata:
    """Count each group's rows by class. A class here is a tuple of columns together with their values."""
    task = source.contract.main_task
    main = (task.label_column,)
    shared = source.strata or ((_RANGE,) if task.is_measurement else main,)
    counted = dict.fromkeys([main, *shared, *((column,) for column in source.on_both_sides)])

    by_group: dict[str, Counter[Hashable]] = defaultdict(Counter)
    classes: dict[tuple[tuple[str, ...], tuple[Value, ...]], None] = {}
    for item in items:
        row = item.values | {task.label_column: task.class_of(item.values), _RANGE: task.label_of(item.values)}
        found = [(columns, tuple(row[column] for column in columns)) for columns in counted]
        found = [(columns, values) for columns, values in found if None not in values]
        by_group[group_of(item)].update(found)
        classes |= dict.fromkeys(found)
    return Strata(by_group, [key for key in classes if key[0] in shared], [key for key in classes if key[0] == main])
