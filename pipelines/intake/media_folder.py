"""Finds the file that a cell names. Only files inside the media folder can be found."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import takewhile
from operator import eq
from pathlib import Path

from data_contracts.media.suffixes import medium_of, without_originals
from data_contracts.support.folders import list_files
from data_contracts.tables.grids import cell_text

_KIND_OF_TABLE = re.compile(r"([-_ ]+(audacity|raven|labels?|track|annotations?|selections?|table))+$")


class MediaFolder:
    """Looks up files by the names that tables give them. If a name fits several, the nearest to the table wins."""

    def __init__(self, folder: Path, paths: Sequence[str] | None = None, where: str = "") -> None:
        """List the folder, or take its `paths` as given if it is not on the disk, as in a zip."""
        self.where = where or (str(folder) if folder.parts or paths is None else "the record")
        self.paths = [path.relative_to(folder).as_posix() for path in list_files(folder)] if paths is None else paths
        self._root = _absolute_parts(folder)
        self._folder_names = {self._root[-1], _parts(folder.resolve().name)[-1]}
        self._folders = {relative: _parts(relative)[:-1] for relative in self.paths}
        self._inner_folder_names = {name for folders in self._folders.values() for name in folders}
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for relative in self.paths:
            path = Path(relative)
            self._by_name[_parts(path.name)[-1]].append(relative)
            if medium_of(relative):
                self._by_name[_parts(path.stem)[-1]].append(relative)

    def matches(self, cell: str, table: str | None = None) -> list[str]:
        """Return the paths that a cell may mean: with either slash, in any case, with or without folders and suffix."""
        *folders, name = _parts(cell)
        candidates = self._by_name.get(name, [])
        beside = _absolute_parts(table)[:-1] if table else self._root
        is_absolute = re.match(r"[/\\]|[A-Za-z]:", cell) is not None
        found = [] if is_absolute else self._in_folder(candidates, _without_dots([*beside, *folders]))
        if not found:
            found = self._ending_alike(candidates, folders, is_absolute or ".." in folders, beside)
        if len(found) > 1:
            found = _best(self._nearest(found, beside), lambda path: self._folders[path] == folders)
            written = "/" + cell_text(cell).replace("\\", "/").removeprefix("./")
            found = _best(found, lambda path: (f"/{path}".endswith(written), _parts(path)[-1] == name))
        return without_originals(found)

    def recordings_of(self, table: str) -> list[str]:
        """Return the recordings that a table may be named after, as `a.Table.1.selections.txt` is after `a.wav`."""
        *beside, name = _absolute_parts(table)
        pieces = name.split(".")
        # A number after a dot is part of the recording's name, as in 2024.05.01.
        stems = [".".join(pieces[:end]) for end in range(len(pieces) - 1, 0, -1) if not pieces[end][:1].isdigit()]
        options = [
            [path for path in self._by_name.get(stem, []) if medium_of(path) == "audio"]
            for stem in (*stems, *(_KIND_OF_TABLE.sub("", stem) for stem in stems))
        ]
        found = next(filter(None, [*(self._in_folder(paths, beside) for paths in options), *options]), [])
        return without_originals(self._nearest(found, beside))

    def is_beside(self, path: str, table: str) -> bool:
        return bool(self._in_folder([path], _absolute_parts(table)[:-1]))

    def _in_folder(self, paths: Sequence[str], folder: Sequence[str]) -> list[str]:
        return [path for path in paths if [*self._root, *self._folders[path]] == folder]

    def _ending_alike(self, paths: Sequence[str], folders: list[str], is_foreign: bool, beside: list[str]) -> list[str]:
        """Return the paths whose folders end as the cell's do. A cell from another machine may have more in front."""
        by_shared = defaultdict(list)
        for path in paths:
            inside = self._folders[path]
            shared = min(len(inside), len(folders))
            if inside[len(inside) - shared :] != folders[len(folders) - shared :]:
                continue
            # A cell `visit2/a.wav` must not match `a.wav`, above all if there is a folder `visit2`.
            before = folders[-shared - 1] if len(folders) > shared else None
            if before in (None, *self._folder_names) or (is_foreign and before not in self._inner_folder_names):
                by_shared[shared].append(path)
        if is_foreign and by_shared.keys() == {0}:
            return self._in_folder(paths, beside) or by_shared[0]
        return by_shared[max(by_shared)] if by_shared else []

    def _nearest(self, paths: Sequence[str], beside: list[str]) -> list[str]:
        """Return the paths that share most parent folders with the table, and then most folder names."""

        def nearness(path: str) -> tuple[int, int]:
            folders = [*self._root, *self._folders[path]]
            common = sum(takewhile(bool, map(eq, folders, beside)))
            return common, len(set(folders[common:]) & set(beside[common:]))

        return _best(paths, nearness)


def _best(paths: Sequence[str], rank: Callable[[str], int | tuple[int, ...]]) -> list[str]:
    ranks = [rank(path) for path in paths]
    highest = max(ranks, default=None)
    return [path for path, found in zip(paths, ranks, strict=True) if found == highest]


def _absolute_parts(path: str | Path) -> list[str]:
    return _without_dots(_parts(str(Path(path).absolute())))


def _without_dots(parts: Sequence[str]) -> list[str]:
    kept: list[str] = []
    for part in parts:
        kept = kept[:-1] if part == ".." else [*kept, part]
    return kept


def _parts(text: str) -> list[str]:
    return [part for part in re.split(r"[/\\]", cell_text(text).casefold()) if part not in ("", ".")] or [""]
