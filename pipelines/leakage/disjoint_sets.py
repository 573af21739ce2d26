"""Union-find."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Generic, TypeVar

Name = TypeVar("Name", str, int)


class DisjointSets(Generic[Name]):
    def __init__(self, names: Iterable[Name]) -> None:
        self._parent: dict[Name, Name] = {name: name for name in names}

    def __contains__(self, name: Name) -> bool:
        return name in self._parent

    def root(self, name: Name) -> Name:
        while self._parent[name] != name:
            self._parent[name] = self._parent[self._parent[name]]
            name = self._parent[name]
        return name

    def join(self, one: Name, other: Name) -> None:
        """The root of `one` becomes that of both."""
        self._parent[self.root(other)] = self.root(one)

    def members(self) -> dict[Name, list[Name]]:
        """The sorted names of each set, by its root."""
        members = defaultdict(list)
        for name in sorted(self._parent):
            members[self.root(name)].append(name)
        return members
