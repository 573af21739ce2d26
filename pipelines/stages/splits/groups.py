"""Which of the source's groups must stay together: those that share a row, and those that share a copy."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

from data_contracts.errors import OpenFarmError
from pipelines.core.draft import Item

_MOVABLE_SIDES = (None, "train", "test")


class DisjointSets:
    def __init__(self, names: Iterable[str]) -> None:
        self._parent = {name: name for name in names}

    def __contains__(self, name: str) -> bool:
        return name in self._parent

    def root(self, name: str) -> str:
        while self._parent[name] != name:
            self._parent[name] = self._parent[self._parent[name]]
            name = self._parent[name]
        return name

    def join(self, one: str, other: str) -> None:
        """The root of `one` becomes that of both."""
        self._parent[self.root(other)] = self.root(one)

    def members(self) -> dict[str, list[str]]:
        """The sorted names of each set, by its root."""
        members = defaultdict(list)
        for name in sorted(self._parent):
            members[self.root(name)].append(name)
        return members


class Grouping:
    """The source's groups in sets, each of which may be bound to a side."""

    def __init__(
        self,
        items: Sequence[Item],
        links: Sequence[tuple[str, ...]],
        copies: Iterable[Sequence[Item]],
        known_sides: Mapping[str, str],
    ) -> None:
        together = [*(item.groups for item in items), *links]
        self._sets = DisjointSets(name for names in together for name in names)
        for first, *others in together:
            for name in others:
                self._sets.join(first, name)
        self._side = self._bound_sides(items, known_sides)
        self._join_by_copies(copies)

        # A set is named after its member with the most rows, which is the widest unit.
        rows = Counter(name for item in items for name in item.groups)
        position = {name: index for item in items for index, name in enumerate(item.groups)}
        members = self._sets.members()
        self._name = {
            root: min(names, key=lambda name: (-rows[name], -position.get(name, 0), name))
            for root, names in members.items()
        }
        self.members = {self._name[root]: tuple(names) for root, names in members.items()}
        self.fixed_sides = {self._name[root]: side for root, side in self._side.items()}

    def group_id(self, item: Item) -> str:
        return self._name[self._sets.root(item.groups[0])]

    def _bound_sides(self, items: Sequence[Item], known_sides: Mapping[str, str]) -> dict[str, str]:
        claims = {(name, side) for name, side in known_sides.items() if name in self._sets}
        claims |= {(item.groups[0], item.side) for item in items if item.side}
        first: dict[str, tuple[str, str]] = {}
        for name, side in sorted(claims):
            other, other_side = first.setdefault(self._sets.root(name), (name, side))
            if other_side != side:
                raise OpenFarmError(
                    f"{other} belongs to {other_side} and {name} to {side}, but the rows now put them in one group. "
                    "Remove the rows that link them, or build without --extend."
                )
        return {root: side for root, (_, side) in first.items()}

    def _join_by_copies(self, copies: Iterable[Sequence[Item]]) -> None:
        links = {
            pair
            for copy in copies
            for pair in combinations(sorted({self._sets.root(item.groups[0]) for item in copy}), 2)
        }

        def order(pair: tuple[str, str]) -> tuple[bool, bool, tuple[str, str]]:
            """Free groups first. Then one that could follow either side follows the test side."""
            sides = {self._side.get(root) for root in pair}
            return sides != {None}, "test" not in sides, pair

        for pair in sorted(links, key=order):
            one, other = map(self._sets.root, pair)
            sides = {self._side.get(one), self._side.get(other)}
            # A free group may follow train or test, but a copy does not draw it into an extra split.
            if one != other and (len(sides) == 1 or (None in sides and sides.issubset(_MOVABLE_SIDES))):
                self._sets.join(one, other)
                if side := self._side.pop(other, None):
                    self._side[one] = side
