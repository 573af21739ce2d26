"""Merges the source's groups that must stay together, because they share a row or a copy."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

from scipy.cluster.hierarchy import DisjointSet

from data_contracts.errors import Flag, OpenFarmError, list_some
from pipelines.core.draft import Item

_MOVABLE_SIDES = (None, "train", "test")


class Grouping:
    """Holds the merged groups, and the side of each that the source or an earlier release has fixed."""

    def __init__(
        self,
        items: Sequence[Item],
        links: Sequence[tuple[str, ...]],
        copies: Iterable[Sequence[Item]],
        known_sides: Mapping[str, str],
        earlier_sides: Mapping[str, str],
    ) -> None:
        """Merge the groups. `known_sides` is keyed by a group's name, and `earlier_sides` by a row's id."""
        together = [*(item.groups for item in items), *links]
        self._sets = DisjointSet(name for names in together for name in names)
        self._leaders: dict[str, str] = {}
        for first, *others in together:
            for name in others:
                self._join(first, name)
        self._side = self._bound_sides(items, known_sides)
        self._side = self._sides_by_rows(items, earlier_sides) | self._side
        self._merges = self._join_by_copies(copies)

        # A set is named after its member with the most rows, which is the widest unit.
        rows = Counter(name for item in items for name in item.groups)
        position = {name: index for item in items for index, name in enumerate(item.groups)}
        members = {self._leader(names[0]): names for names in sorted(map(sorted, self._sets.subsets()))}
        self._name: dict[str, str] = {
            leader: min(names, key=lambda name: (-rows[name], -position.get(name, 0), name))
            for leader, names in members.items()
        }
        self.members = {self._name[leader]: tuple(names) for leader, names in members.items()}
        self.fixed_sides = {self._name[leader]: side for leader, side in self._side.items()}

    def group_id(self, item: Item) -> str:
        return self._name[self._leader(item.groups[0])]

    def merge_warnings(self) -> list[str]:
        pairs = [" = ".join(f"{item.source_path} of {item.groups[-1]}" for item in pair) for pair in self._merges]
        if not pairs:
            return []
        return [
            f"Groups that share a copy became one, {len(pairs):,} time(s): {list_some(pairs, limit=4)}. "
            "If a copy is filed under the wrong animal, remove it."
        ]

    def _leader(self, name: str) -> str:
        """Return the name that stands for a set. Leaders order the merges, so SciPy must not choose them."""
        root = str(self._sets[name])
        return self._leaders.get(root, root)

    def _join(self, one: str, other: str) -> None:
        leader = self._leader(one)
        self._sets.merge(one, other)
        self._leaders[self._sets[one]] = leader

    def _bound_sides(self, items: Sequence[Item], known_sides: Mapping[str, str]) -> dict[str, str]:
        claims = {(name, side) for name, side in known_sides.items() if name in self._sets}
        claims |= {(item.groups[0], item.side) for item in items if item.side}
        first: dict[str, tuple[str, str]] = {}
        for name, side in sorted(claims):
            other, other_side = first.setdefault(self._leader(name), (name, side))
            if other_side != side:
                linking = sorted(
                    item.source_path
                    for item in items
                    if len({known_sides[group] for group in item.groups if group in known_sides}) > 1
                )
                rows = f" ({list_some(linking)})" if linking else ""
                raise OpenFarmError(
                    f"{other} belongs to {other_side} and {name} to {side}, but the rows now put them in one group. "
                    f"Remove the rows that link them{rows}, or build without ",
                    Flag("--extend"),
                    ". The TOML file's extend counts as that too.",
                )
        return {leader: side for leader, (_, side) in first.items()}

    def _sides_by_rows(self, items: Sequence[Item], earlier_sides: Mapping[str, str]) -> dict[str, str]:
        """Return the side on which most of each set's rows were before, which places a group that was renamed."""
        rows: dict[str, Counter[str]] = defaultdict(Counter)
        for item in items:
            if item.id in earlier_sides:
                rows[self._leader(item.groups[0])][earlier_sides[item.id]] += 1
        return {leader: "test" if count["test"] > count["train"] else "train" for leader, count in rows.items()}

    def _join_by_copies(self, copies: Iterable[Sequence[Item]]) -> list[tuple[Item, Item]]:
        """Merge the sets that share a copy, where their sides allow it, and return the two items behind each merge."""
        links: dict[tuple[str, str], tuple[Item, Item]] = {}
        for copy in copies:
            item_of = {self._leader(item.groups[0]): item for item in copy}
            # One group stands for all that are bound alike, so that the links grow only with the copies.
            first: dict[str | None, str] = {}
            pairs = [(first.setdefault(self._side.get(leader), leader), leader) for leader in sorted(item_of)]
            for one, other in [*pairs, *combinations(first.values(), 2)]:
                links.setdefault((one, other), (item_of[one], item_of[other]))

        def order(pair: tuple[str, str]) -> tuple[bool, bool, tuple[str, str]]:
            """Sort pairs with no fixed side first, so that a set which could follow either side follows the test."""
            sides = {self._side.get(leader) for leader in pair}
            return sides != {None}, "test" not in sides, pair

        merges = []
        for pair in sorted(links, key=order):
            one, other = map(self._leader, pair)
            sides = {self._side.get(one), self._side.get(other)}
            # A free group may follow train or test, but a copy does not draw it into an extra split.
            if one != other and (len(sides) == 1 or (None in sides and sides.issubset(_MOVABLE_SIDES))):
                self._join(one, other)
                merges.append(links[pair])
                if side := self._side.pop(other, None):
                    self._side[one] = side
        return merges
