"""Finding the file that a cell names. Only files inside the media folder can be found."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from data_contracts.contract import Medium
from data_contracts.tables.grids import cell_text
from pipelines.origins.local import list_files

MEDIA_SUFFIXES: dict[str, Medium] = {
    **dict.fromkeys((".wav", ".mp3", ".flac", ".ogg", ".opus", ".aif", ".aiff"), "audio"),
    **dict.fromkeys((".jpg", ".jpeg", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp"), "image"),
}
_KIND_OF_TABLE = re.compile(r"([-_ ]+(audacity|raven|labels?|track|annotations?|selections?|table))+$")


class MediaFolder:
    def __init__(self, folder: Path, paths: Sequence[str] | None = None) -> None:
        """`paths` are for a folder that is not on the disk, such as one in a zip."""
        self.where = str(folder)
        self._own_name = _parts(folder.resolve().name)[-1]
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self.paths = [path.relative_to(folder).as_posix() for path in list_files(folder)] if paths is None else paths
        self._folders = {relative: _parts(relative)[:-1] for relative in self.paths}
        for relative in self.paths:
            path = Path(relative)
            self._by_name[_parts(path.name)[-1]].append(relative)
            if path.suffix.lower() in MEDIA_SUFFIXES:
                self._by_name[_parts(path.stem)[-1]].append(relative)

    def matches(self, cell: str) -> list[str]:
        """The paths that a cell may mean: with either slash, in any case, with or without folders and suffix."""
        *folders, name = _parts(cell)
        candidates = self._by_name.get(name, [])
        if len(candidates) > 1 and (exact := cell.replace("\\", "/").removeprefix("./")) in self._folders:
            return [exact]
        # A path from another machine, or from the table's folder, has more in front.
        is_absolute = re.match(r"[/\\]|[A-Za-z]:", cell) is not None
        fits = defaultdict(list)
        for candidate in candidates:
            inside = self._folders[candidate]
            extra = len(folders) - len(inside)
            if (
                extra >= 0
                and folders[extra:] == inside
                and (not extra or is_absolute or folders[extra - 1] == self._own_name)
            ):
                fits[len(inside)].append(candidate)
            elif extra < 0 and inside[-extra:] == folders:
                fits[-1].append(candidate)
        return fits[max(fits)] if fits else []

    def recordings_of(self, table: str) -> list[str]:
        """The recordings that a table may be named after, as `a.Table.1.selections.txt` is after `a.wav`."""
        *folders, name = _parts(table)
        pieces = name.split(".")
        # A number after a dot is the recording's own, as in 2024.05.01.
        stems = [".".join(pieces[:end]) for end in range(len(pieces) - 1, 0, -1) if not pieces[end][:1].isdigit()]
        for stem in (*stems, *(_KIND_OF_TABLE.sub("", stem) for stem in stems)):
            if found := [path for path in self._by_name.get(stem, []) if medium_of(path) == "audio"]:
                shared = {path: len(set(folders) & set(self._folders[path])) for path in found}
                return [path for path in found if shared[path] == max(shared.values())]
        return []


def medium_of(path: str) -> Medium | None:
    return MEDIA_SUFFIXES.get(Path(path).suffix.lower())


def _parts(text: str) -> list[str]:
    return [part for part in re.split(r"[/\\]", cell_text(text).casefold()) if part not in ("", ".")] or [""]
