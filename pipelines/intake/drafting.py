"""Drafts a TOML file for a table or a folder, for `init`. Comments in the draft say what was guessed."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from data_contracts.errors import OpenFarmError, list_some
from data_contracts.media.suffixes import MEDIA_SUFFIXES, items_among, medium_of, name_by_suffix
from data_contracts.support.folders import is_system_file, list_files
from data_contracts.tables.audacity import is_label_track
from data_contracts.tables.cell_values import number_in, unify_spellings
from data_contracts.tables.spelling import NO_VALUE, normalize
from data_contracts.tables.table import Table
from pipelines.intake.column_words import (
    END_WORDS,
    FILE_WORDS,
    INDICATOR_WORDS,
    LABEL_WORDS,
    SIDE_WORDS,
    START_WORDS,
    named_by,
    names_a_group,
    names_a_site,
    names_an_animal,
    names_an_id,
    words_of,
)
from pipelines.intake.config import FILE, TAKEN_NAMES
from pipelines.intake.contract import plain_name
from pipelines.intake.files import TableFile, local_tables
from pipelines.intake.label_kinds import MAX_CLASSES
from pipelines.intake.media_folder import MediaFolder
from pipelines.intake.pattern import draft_pattern
from pipelines.intake.raven import RavenColumns
from pipelines.intake.table_rows import read_any_table

Cells = Mapping[str, Sequence[str]]

_SIDES = {word for words in SIDE_WORDS.values() for word in words}
# Audacity's times, and Raven's measurements, which have a unit in brackets or one of these names.
_PLACING_COLUMN = re.compile(r"start|end|(?i:.*\(.*\)|selection|view|channel|(begin|end|file|delta) .*)")
_FEW_CLASSES = 11
_LONGEST_SCALE = 21
_TABLES_LOOKED_AT = 50


@dataclass
class _Guesses:
    name: str
    cells: Cells
    top: list[str]
    """Holds the draft's lines that say where the tables and media are."""
    label: str | None
    groups: list[str]
    placing: dict[str, str] = field(default_factory=dict)
    """Maps the keys `file`, `start` and `end` to their columns."""


def draft_config(path: Path, base: Path) -> str:
    """Return the text of a TOML file that describes `path`, to be saved in the folder `base`."""
    if path.is_dir():
        files = list_files(path)
        marks = [file for file in files if _marks_calls(file)]
        return _as_toml(_of_marked_calls(marks, path, base) if marks else _of_paths(path, files, base))
    if _marks_calls(path):
        return _as_toml(_of_marked_calls([file for file in sorted(base.iterdir()) if _marks_calls(file)], base, base))
    return _as_toml(_of_table(path))


def _of_table(path: Path) -> _Guesses:
    table = read_any_table(TableFile.on_disk(path))
    if not table.rows:
        raise OpenFarmError(f"{path} is empty, or has a header but no rows. Fill it in first.")
    cells = _cells([table])
    by_suffix = [name for name, values in cells.items() if any(map(medium_of, values))]
    file = next(iter(by_suffix or named_by(cells, FILE_WORDS)), None)
    classes = [name for name in _could_be_labels(cells) if not _is_measurement(name, cells[name])]
    label = next((name for name in named_by(classes, LABEL_WORDS) if name != file), None)
    rest = [name for name in cells if name not in (file, label)]
    starts = named_by(rest, START_WORDS) or [name for name in rest if words_of(name) == ["from"]]
    ends = named_by(rest, END_WORDS) or [name for name in rest if words_of(name) == ["to"]]
    placing = {"file": file} if file else {}
    if file and starts and ends and not RavenColumns.of(table):
        placing |= {"start": starts[0], "end": ends[0]}
    top = [f"table = {_quote(path.name)}"]
    if table.sheet:
        top.append(f"sheet = {_quote(table.sheet)}")
    top += [f"# {_comment(warning)}" for warning in table.warnings]
    if table.other_sheets:
        key = _groups(rest)[:1] or ["FILL IN"]
        other = f"table = {_quote(path.name)}, sheet = {_quote(table.other_sheets[0])}, on = {_quote(key)}"
        top += [
            "# Name another under sheet to read it instead. If it has one row for each value of `on`, add its columns:",
            f"# join = [{{ {other} }}]",
        ]
    if file:
        top.append(f"media = {_quote(_media_folder(path.parent, [cell for cell in cells[file] if cell]))}")
    return _Guesses(path.stem, cells, top, label, _groups(rest), placing)


def _of_marked_calls(paths: Sequence[Path], folder: Path, base: Path) -> _Guesses:
    """Guess the settings for Raven's or Audacity's tables, which already give their files, times and channels."""
    tables = [read_any_table(TableFile.on_disk(path)) for path in paths[:_TABLES_LOOKED_AT]]
    if not any(table.rows for table in tables):
        raise OpenFarmError(f"{list_some(paths)} has a header but no rows. Mark some calls first.")
    cells = _cells(tables)
    files = [cell for name in cells if words_of(name) == ["begin", "file"] for cell in cells[name]]
    cells = {name: values for name, values in cells.items() if not _PLACING_COLUMN.fullmatch(name)}
    groups = _groups(list(cells))
    others = {name: values for name, values in cells.items() if name not in groups}
    label = next(iter([*named_by(others, LABEL_WORDS), *_could_be_labels(others), *others]), None)

    inside = "".join(f"{part}/" for part in folder.relative_to(base).parts)
    ending = ".selections.txt" if all(path.name.endswith(".selections.txt") for path in paths) else ".txt"
    glob = f"*{ending}" if all(path.parent == folder for path in paths) else f"**/*{ending}"
    listed = [path.relative_to(base).as_posix() for path in paths]
    is_exact = set(local_tables(folder, glob)) == set(paths) and not set("[*?") & set(inside)
    media = _media_folder(folder, files, [path.name for path in paths])
    top = [
        "# The calls marked in Raven or Audacity. Their files, times and channels need not be named.",
        f"table = {_quote(inside + glob if is_exact else listed)}",
        f"media = {_quote((inside + media).removesuffix('/.'))}",
        '# pattern = "{animal}_{}.wav"  # if the names of the recordings tell the animal',
    ]
    if len(paths) > len(tables):
        top.append(
            f"# The guesses are from the first {len(tables)} of the {len(paths):,} tables. A build reads them all."
        )
    marks = set(paths)
    unread = (file for file in list_files(folder) if file not in marks and not medium_of(file.name))
    top += _name_unread({file.relative_to(folder).as_posix() for file in unread})
    return _Guesses(folder.name, cells, top, label, groups or [FILE])


def _of_paths(folder: Path, files: Sequence[Path], base: Path) -> _Guesses:
    names = [file.relative_to(folder).as_posix() for file in files]
    items = items_among(names)
    media = Counter(map(medium_of, items))
    if not media:
        raise OpenFarmError(
            f"{folder} has no sounds or pictures ({' '.join(MEDIA_SUFFIXES)}). Unpack any zip, or give init a table."
        )
    paths = [name for name in items if medium_of(name) == max(media, key=media.__getitem__)]
    pattern, read = draft_pattern(paths)
    cells: dict[str, list[str]] = {}
    for name in read.names:
        # A field that holds pig07 and pig12 is named pig.
        word, *others = {re.sub("[^a-z].*", "", value.lower()) for value in read.column(name)} or {""}
        tells = not others and word not in cells and names_a_group(word) and len(set(read.column(name))) > 1
        if tells:
            pattern = pattern.replace(f"{{{name}}}", f"{{{word}}}")
        cells[word if tells else name] = read.column(name)
    groups = _groups(list(cells))
    classes = [
        name
        for name in _could_be_labels(cells, _FEW_CLASSES)
        if name not in groups and not set(map(normalize, cells[name])) <= _SIDES
    ]
    top = [
        f"media = {_quote(folder.relative_to(base).as_posix())}",
        f"pattern = {_quote(pattern)}",
        f"# It fits {len(read.rows):,} of the {len(paths):,} files. Give each field a name, here and under [columns]:",
    ]
    for name, values in cells.items():
        top.append(f"#   {name} has {len(set(values)):,} value(s): {list_some(map(_quote, sorted(set(values))), 5)}")
    if read.unmatched:
        top.append(f"# It does not fit {list_some(map(_quote, read.unmatched), limit=5)}")
    top += _name_unread(set(names) - set(paths))
    if tables := [file.name for file in files if file.suffix.lower() in (".csv", ".tsv", ".xlsx")]:
        top.append(f"# If the labels are in {list_some(map(_quote, tables), limit=3)}, give init that table instead.")
    return _Guesses(folder.name, cells, top, next(iter(classes), None), groups)


def _as_toml(guesses: _Guesses) -> str:
    name = plain_name(guesses.name)[:50]
    if name in TAKEN_NAMES or not name[:1].isalpha():
        name = f"my_{name}"
    label, groups = guesses.label, guesses.groups
    about_groups = "the animal first, then what animals share, such as a farm"
    if not groups:
        about_groups = f"FILL IN: which is the animal? Name {about_groups}"
    elif groups == [FILE] and FILE not in guesses.cells:
        about_groups = "whole recordings. If an animal is in several, name the animal first"
    classes = sorted(set(unify_spellings(label, guesses.cells[label])[0]) - {""}) if label else []
    is_score = len(classes) > 2 and all(number_in(text) is not None for text in classes)
    site = next((name for name in _could_be_labels(guesses.cells) if names_a_site(name) and name != label), None)
    free = [column for column in guesses.cells if column not in (label, site, *groups, *guesses.placing.values())]
    numbers = [column for column in free if _is_measurement(column, guesses.cells[column])]
    measurements = named_by(numbers, (*INDICATOR_WORDS, *LABEL_WORDS))
    labels = [*filter(None, [label]), *measurements]
    unused = [column for column in free if column not in measurements]
    lines = [
        "# A draft. Check each guess before you build.",
        f"name = {_quote(name)}",
        *guesses.top,
        'license = "unknown"  # as the Hugging Face Hub names it, such as cc-by-4.0',
        "test_share = 0.2",
        '# subject = "a goat"',
        '# question = "What to ask the model?"',
        "",
        "[columns]",
    ]
    for key, column in guesses.placing.items():
        lines.append(f"{key} = {_quote(column)}" + ("" if key == "file" else "  # in seconds"))
    lines.append(f"label = {_quote(labels if len(labels) > 1 else ''.join(labels))}  # what a model should predict")
    if measurements:
        lines.append(f"measurement = {_quote(measurements)}  # the labels that are measured numbers")
    if others := [column for column in numbers if column not in measurements]:
        lines.append(f"# To predict one of these numbers, name it under label and measurement: {_quote(others)}")
    if label and is_score:
        classes.sort(key=lambda text: number_in(text) or 0)
        lines.append(f"# ordinal = {_quote([label])}  # if its numbers are ordered scores")
    lines += [
        f"groups = {_quote(groups)}  # {about_groups}",
        *([f"site = {_quote(site)}  # where a row was recorded"] if site else []),
        "prompt = []  # what a model may be shown; nothing that gives the label away",
        f"# Not used: {_quote(unused)}",
    ]
    if label:
        lines += ["", "[labels]  # what each means, in a few words", *(f'# {_quote(text)} = ""' for text in classes)]
    return "\n".join(lines) + "\n"


def _marks_calls(path: Path) -> bool:
    if path.suffix.lower() != ".txt" or is_system_file(path.name) or not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(4000)
    return is_label_track(start) or b"Begin Time (s)" in start.replace(b"\0", b"")


def _cells(tables: Sequence[Table]) -> Cells:
    cells: dict[str, list[str]] = {}
    for table in tables:
        for index, name in enumerate(table.header):
            if name and table.rows:
                cells.setdefault(name, []).extend(row.cells[index] for row in table.rows)
    return cells


def _could_be_labels(cells: Cells, most: int = MAX_CLASSES) -> list[str]:
    return [name for name, values in cells.items() if 2 <= len(set(map(normalize, values)) - NO_VALUE) <= most]


def _is_measurement(column: str, cells: Sequence[str]) -> bool:
    """Guess whether a column holds numbers that are too many to be classes or the steps of a scale."""
    numbers = {number_in(cell) for cell in set(cells) if normalize(cell) not in NO_VALUE}
    if None in numbers or names_an_id(column):
        return False
    return len(numbers) > (_LONGEST_SCALE if any(number and number % 1 for number in numbers) else MAX_CLASSES)


def _groups(columns: Sequence[str]) -> list[str]:
    """Guess the columns to group by: the first that names an animal, and all that name a farm, litter or the like."""
    animals = [name for name in columns if names_an_animal(name)]
    return animals[:1] + [name for name in columns if names_a_group(name) and name not in animals]


def _media_folder(base: Path, cells: Sequence[str], tables: Sequence[str] = ()) -> str:
    """Return the subfolder of `base` that holds the first rows' files. For marked calls, try its neighbours too."""
    below = {path.name: MediaFolder(path) for path in _folders(base)}
    for name, media in below.items():
        if _holds_most(media, cells, tables):
            return name
    if tables and not _holds_most(MediaFolder(base), cells, tables):
        for path in _folders(base.parent):
            if _holds_most(MediaFolder(path, [file.name for file in path.glob("*.*")]), cells, tables):
                return f"../{path.name}"
    return "."


def _folders(base: Path) -> list[Path]:
    return sorted(path for path in base.iterdir() if path.is_dir() and not is_system_file(path.name))


def _holds_most(media: MediaFolder, cells: Sequence[str], tables: Sequence[str]) -> bool:
    found = [media.matches(cell) for cell in cells[:50]] or [media.recordings_of(name) for name in tables[:50]]
    return sum(map(bool, found)) * 10 >= len(found) * 8


def _name_unread(paths: set[str]) -> list[str]:
    return [f"# {len(paths):,} other file(s) are not read: {_comment(name_by_suffix(paths))}"] if paths else []


def _comment(text: str) -> str:
    """Return the text on one line, without the characters that a TOML comment cannot hold."""
    return _quote(text)[1:-1]


def _quote(value: str | list[str]) -> str:
    text = json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    return text.encode(errors="replace").decode()
