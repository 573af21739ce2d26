"""Finding the file that a cell names. Only files inside the media folder can be found."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from data_contracts.contract import Medium
from data_contracts.errors import OpenFarmError, list_some
from data_contracts.tables.grids import cell_text
from pipelines.origins.local import list_files

MEDIA_SUFFIXES: dict[str, Medium] = {
    **dict.fromkeys((".wav", ".mp3", ".flac", ".ogg", ".opus", ".aif", ".aiff"), "audio"),
    **dict.fromkeys((".jpg", ".jpeg", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp"), "image"),
}


class MediaFolder:
    def __init__(self, folder: Path) -> None:
        self._own_name = _parts(folder.resolve().name)[-1]
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self.paths = [path.relative_to(folder).as_posix() for path in list_files(folder)]
        for relative in self.paths:
            path = Path(relative)
            self._by_name[_parts(path.name)[-1]].append(relative)
            if path.suffix.lower() in MEDIA_SUFFIXES:
                self._by_name[_parts(path.stem)[-1]].append(relative)

    def matches(self, cell: str) -> list[str]:
        """The paths that a cell may mean: with either slash, in any case, with or without folders and suffix."""
        *folders, name = _parts(cell)
        candidates = self._by_name.get(name, [])
        if len(candidates) > 1 and (exact := cell.replace("\\", "/").removeprefix("./")) in candidates:
            return [exact]
        # A path from another machine, or from the table's folder, has more in front.
        is_absolute = re.match(r"[/\\]|[A-Za-z]:", cell) is not None
        fits = defaultdict(list)
        for candidate in candidates:
            inside = _parts(candidate)[:-1]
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


def locate_files(folder: Path, cells: Sequence[tuple[int, str]], where: str) -> tuple[Medium, list[str], list[str]]:
    """The medium, the path in `folder` for each `(line, cell)`, and the other files of that medium."""
    if not folder.is_dir():
        raise OpenFarmError(f"The media folder {str(folder)!r} does not exist. Give it relative to the TOML file.")
    media = MediaFolder(folder)
    paths, problems = [], []
    for line, cell in cells:
        matches = media.matches(cell)
        if len(matches) == 1:
            paths.append(matches[0])
        else:
            problem = f"could be {list_some(matches)}" if matches else "is not there" if cell else "names no file"
            problems.append(f"  line {line}: {cell or 'the row'} {problem}")
    if problems:
        heading = f"{len(problems):,} file(s) named in {where} cannot be found in {folder}:"
        raise OpenFarmError("\n".join([heading, *problems, "Add the files, or mend or remove these rows."]))

    examples = {_medium_of(path): path for path in paths}
    kinds = [kind for kind in examples if kind]
    if len(kinds) != 1:
        raise OpenFarmError(
            f"{where} names files such as {list_some(examples.values())}. A dataset has sounds or pictures, "
            f"one of the two, in these formats: {' '.join(MEDIA_SUFFIXES)}."
        )
    unused = [path for path in set(media.paths) - set(paths) if _medium_of(path) == kinds[0]]
    return kinds[0], paths, sorted(unused)


def _medium_of(path: str) -> Medium | None:
    return MEDIA_SUFFIXES.get(Path(path).suffix.lower())


def _parts(text: str) -> list[str]:
    return [part for part in re.split(r"[/\\]", cell_text(text).casefold()) if part not in ("", ".")] or [""]
