"""Picks an exactly balanced subset of the training or test rows, from as many groups as possible."""

from collections import defaultdict
from collections.abc import Sequence, Set
from itertools import zip_longest

from data_contracts.contract import Contract, Value
from data_contracts.support.files import sha256
from pipelines.core.draft import Item

Cell = tuple[Value, str | None]
"""A cell is a value of the contract's `balance_within` column, such as a species, with a class."""


def balanced_subset(items: Sequence[Item], contract: Contract, first_choice: Set[str] = frozenset()) -> list[Item]:
    """Return equally many items of each class, preferring those whose ids are in `first_choice`.

    A value of `balance_within` that lacks a class is left out. The items must have their `group_id`.
    """
    task = contract.main_task
    cells: dict[Cell, dict[str, list[Item]]] = defaultdict(lambda: defaultdict(list))
    for item in sorted(items, key=lambda item: item.id):
        block = item.values[contract.balance_within] if contract.balance_within else None
        cells[block, task.class_of(item.values)][str(item.values["group_id"])].append(item)

    sizes = {cell: sum(map(len, groups.values())) for cell, groups in cells.items()}
    smallest = {block: min(sizes.get((block, label), 0) for label in task.classes) for block, _ in cells}
    overall = min(filter(None, smallest.values()), default=0)
    quotas = {cell: overall if contract.equal_blocks else smallest[cell[0]] for cell in cells if smallest[cell[0]]}

    chosen = []
    for cell, first in _match_groups({cell: set(cells[cell]) for cell in quotas}, quotas).items():
        order = sorted(cells[cell], key=lambda group: (group not in first, sha256(group)))
        in_turn = [item for turn in zip_longest(*(cells[cell][group] for group in order)) for item in turn if item]
        chosen += sorted(in_turn, key=lambda item: item.id not in first_choice)[: quotas[cell]]
    return sorted(chosen, key=lambda item: item.id)


def _match_groups(groups_in: dict[Cell, set[str]], seats: dict[Cell, int]) -> dict[Cell, list[str]]:
    """Assign as many groups as possible to one of their cells, with at most `seats` to a cell.

    This is a bipartite matching, by augmenting paths.
    """
    seated: dict[Cell, list[str]] = {cell: [] for cell in groups_in}

    def seat(group: str, tried: set[Cell]) -> bool:
        for cell, groups in groups_in.items():
            if group not in groups or cell in tried:
                continue
            tried.add(cell)
            if len(seated[cell]) < seats[cell]:
                seated[cell].append(group)
                return True
            for index, other in enumerate(seated[cell]):
                if seat(other, tried):
                    seated[cell][index] = group
                    return True
        return False

    full: set[Cell] = set()
    for group in sorted(set().union(*groups_in.values()), key=sha256):
        tried = set(full)
        if not seat(group, tried):
            full = tried
    return seated
