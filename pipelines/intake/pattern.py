"""Reads columns from the paths of files, by a pattern such as `{label}/{pig}-{take}.wav`."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import parse

from data_contracts.errors import OpenFarmError
from data_contracts.tables.grids import cell_text

_MAX_FIELDS = 30
_FIELD = re.compile(r"\{([^{}:]*)(?::([^{}]*))?\}|\*+")
_ENDS_IN_SUFFIX = re.compile(r"\.([A-Za-z][A-Za-z0-9]{1,3}|\*|\{(ext|extension|suffix)\})$")
_KINDS = {"": "[^/]+", "d": "[0-9]+", "l": r"[^\W\d_]+"}
# The share of names that a drafted pattern must fit.
_MOST = 0.9


@dataclass(frozen=True)
class PathColumns:
    names: list[str]
    rows: dict[str, dict[str, str]]
    """Maps each path that matches to the values of its fields."""
    unmatched: list[str]
    ambiguous: list[str]
    """Lists the matching paths that have more separators than the others, so that their fields may be shifted."""

    def column(self, name: str) -> list[str]:
        return [row[name] for row in self.rows.values()]


def field_names(pattern: str) -> list[str]:
    """Return the names of the pattern's fields, or raise an error if it is not well formed."""
    fields = list(_FIELD.finditer(pattern))
    names = list(dict.fromkeys(name for field in fields if (name := cell_text(field[1] or ""))))
    if set("{}") & set(_FIELD.sub("", pattern)) or not names or len(fields) > _MAX_FIELDS:
        raise OpenFarmError(
            f"The pattern {pattern!r} needs 1 to {_MAX_FIELDS} fields, each a name in a pair of braces, "
            'as in "{label}/{pig}-{take}.wav".'
        )
    for field, following in zip(fields, [*fields[1:], None], strict=True):
        _expression(field, "")
        if following and field.end() == following.start() and not (field[2] or following[2]):
            raise OpenFarmError(
                f"In the pattern {pattern!r}, nothing shows where {field[0]} ends. Give its width, as in {{pig:3}}."
            )
    return names


def read_paths(pattern: str, paths: Iterable[str]) -> PathColumns:
    """Match the pattern against the end of each path, in any letter case. A field never spans two folders."""
    names = field_names(pattern)
    pattern = cell_text(pattern).replace("\\", "/").removeprefix("./").removeprefix("**/").lstrip("/")
    shortest, longest = _reader(pattern, names, "?"), _reader(pattern, names, "")
    separators = {char for char in _FIELD.sub("", pattern) if not char.isalnum()}
    has_suffix = _ENDS_IN_SUFFIX.search(pattern)

    rows, unmatched, counts, doubtful = {}, [], {}, []
    for path in paths:
        tail = "/".join(cell_text(path).replace("\\", "/").split("/")[-1 - pattern.count("/") :])
        tail = tail if has_suffix else tail.removesuffix(PurePosixPath(tail).suffix)
        if (row := shortest(tail)) is None:
            unmatched.append(path)
            continue
        rows[path] = row
        counts[path] = sum(char in separators for value in row.values() for char in value)
        if counts[path] and longest(tail) != row:
            doubtful.append(path)
    fewest = min(counts.values(), default=0)
    return PathColumns(names, rows, unmatched, [path for path in doubtful if counts[path] > fewest])


def draft_pattern(paths: Sequence[str]) -> tuple[str, PathColumns]:
    """Return a pattern that fits most paths, with the fields `folder1`, ..., `field1`, ..., and what it reads."""
    files = [PurePosixPath(cell_text(path).replace("\\", "/")) for path in paths]
    depth = Counter(len(file.parts) for file in files).most_common(1)[0][0] - 1 if files else 0
    deep = [file for file in files if len(file.parts) > depth]
    while depth and len({file.parts[-1 - depth] for file in deep}) == 1:
        depth -= 1  # a folder that holds them all tells nothing
    separators, before_rest = _usual_separators([file.stem for file in deep])
    suffixes = {file.suffix.lower() for file in deep}
    pattern = "".join(f"{{folder{number + 1}}}/" for number in range(depth)) + "{field1}"
    pattern += "".join(f"{separator}{{field{number}}}" for number, separator in enumerate(separators, 2))
    if before_rest:
        pattern += before_rest + "{}"
    if len(suffixes) == 1:
        pattern += suffixes.pop()
    return pattern, read_paths(pattern, paths)


def _usual_separators(stems: Sequence[str]) -> tuple[tuple[str, ...], str]:
    """Return the separators that most names share, and if names go on unevenly, the one before that rest."""

    def usual(found: Iterable[tuple[str, ...]]) -> tuple[str, ...]:
        common = Counter(found).most_common(1)
        return common[0][0] if common and common[0][1] >= _MOST * len(stems) else ()

    by_kind = [[tuple(re.findall(f"[{kind}]+", stem)) for stem in stems] for kind in ("-_ .", "_", "-", " ")]
    for found in by_kind:
        if 0 < len(separators := usual(found)) < _MAX_FIELDS // 2:
            return separators, ""
    for length in range(_MAX_FIELDS // 2, 0, -1):
        if len(separators := usual(found[:length] for found in by_kind[0])) == length:
            return separators[:-1], separators[-1]
    return (), ""


def _reader(pattern: str, names: list[str], lazy: str) -> Callable[[str], dict[str, str] | None]:
    """Return a function that reads a path's fields. The types of `parse` would span folders and turn 007 into 7."""
    types = {}

    def as_typed(field: re.Match[str]) -> str:
        name = cell_text(field[1] or "")
        key = f"field{names.index(name)}" if name else ""
        kind = f"as_{key or field.start()}"
        types[kind] = parse.with_pattern(_expression(field, lazy))(lambda text: text.strip())
        return f"{{{key}:{kind}}}"

    parser = parse.compile(_FIELD.sub(as_typed, pattern), types)

    def read(text: str) -> dict[str, str] | None:
        found = parser.parse(text)
        return {name: found[f"field{index}"] for index, name in enumerate(names)} if found else None

    return read


def _expression(field: re.Match[str], lazy: str) -> str:
    kind = (field[2] or "").strip()
    if field[0].startswith("*"):
        return f"[^/]*{lazy}"
    if kind in _KINDS:
        return _KINDS[kind] + ("" if kind else lazy)
    if width := re.fullmatch("0?([1-9][0-9]?)([dl]?)", kind):
        return f"{_KINDS[width[2]].removesuffix('+')}{{{width[1]}}}"
    if "|" in kind:
        return f"(?:{'|'.join(map(re.escape, kind.split('|')))})"
    raise OpenFarmError(
        f"The pattern's field {field[0]} is not understood. After the colon may stand a width, d for digits, "
        "l for letters, or the possible values, as in {take:3}, {take:d} or {mood:calm|in_pain}."
    )
