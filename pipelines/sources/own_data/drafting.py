"""A first TOML file for a table, with its guesses marked as such."""

import json
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from data_contracts.errors import OpenFarmError
from data_contracts.tables.spelling import NO_VALUE, normalize
from data_contracts.tables.table import Table, read_table_file
from pipelines.core.member import is_system_file
from pipelines.sources.own_data.cells import unify_spellings
from pipelines.sources.own_data.config import TAKEN_NAMES
from pipelines.sources.own_data.media_files import MEDIA_SUFFIXES, MediaFolder
from pipelines.sources.own_data.own_source import MAX_CLASSES

_LABEL_WORDS = ("label", "class", "valence", "pain", "emotion", "context", "score", "state", "condition", "category")
_ANIMAL_WORDS = (
    *("animal", "individual", "subject", "caller", "patient", "tag", "eartag", "bird", "cat", "cow", "calf", "dog"),
    *("goat", "hen", "horse", "pig", "piglet", "sheep", "lamb", "mouse", "rat"),
)
_PLACE_WORDS = ("owner", "farm", "litter", "herd", "flock", "pen", "cage", "site", "household", "group")
_FILE_WORDS = ("file", "filename", "path", "filepath", "clip", "recording", "audio", "image", "photo", "wav")


def draft_config(table_path: Path) -> str:
    table = read_table_file(table_path)
    if not table.rows:
        raise OpenFarmError(f"{table_path} has a header but no rows. Fill it in first.")
    columns = {name: [row.cells[index] for row in table.rows] for index, name in enumerate(table.header) if name}
    distinct = {name: len(set(map(normalize, cells)) - NO_VALUE) for name, cells in columns.items()}

    by_suffix = [
        name for name, cells in columns.items() if any(Path(c).suffix.lower() in MEDIA_SUFFIXES for c in cells)
    ]
    file = next(iter(by_suffix or _named(columns, _FILE_WORDS)), None)
    few_values = [name for name in columns if name != file and 2 <= distinct[name] <= MAX_CLASSES]
    label = next(iter(_named(few_values, _LABEL_WORDS)), None)
    rest = [name for name in columns if name not in (file, label)]
    groups = list(dict.fromkeys(_only_named(rest, _ANIMAL_WORDS)[:1] + _only_named(rest, _PLACE_WORDS)))
    starts = _named(rest, ("start", "begin", "onset")) or _only_named(rest, ("from",))
    ends = _named(rest, ("end", "stop", "offset")) or _only_named(rest, ("to",))
    span = {"start": starts[0], "end": ends[0]} if file and starts and ends else {}
    unused = [name for name in rest if name not in (*groups, *span.values())]

    unaccented = unicodedata.normalize("NFKD", table_path.stem).encode("ascii", "ignore").decode()
    name = re.sub("[^a-z0-9]+", "_", unaccented.lower()).strip("_")[:50]
    if name in TAKEN_NAMES or not name[:1].isalpha():
        name = f"my_{name}"
    lines = [
        "# Drafted from the table's header. Check each guess before you build.",
        f"name = {_quote(name)}",
        f"table = {_quote(table_path.name)}",
        *([f"sheet = {_quote(table.sheet)}"] if table.sheet else []),
        *([f"media = {_quote(_media_folder(table_path.parent, table, file))}"] if file else []),
        'license = "unknown"  # as the Hugging Face Hub names it, such as cc-by-4.0',
        "test_share = 0.2",
        '# subject = "a goat"',
        '# question = "What to ask the model?"',
        "",
        "[columns]",
        *([f"file = {_quote(file)}"] if file else []),
        f"label = {_quote(label or '')}  # what a model should predict",
        f"groups = {_quote(groups)}  # the animal first, then what animals share, such as a farm",
        *(f"{key} = {_quote(column)}  # in seconds" for key, column in span.items()),
        "prompt = []  # what a model may be shown; nothing that gives the label away",
        f"# Not used: {_quote(unused)}",
    ]
    if label:
        classes, _ = unify_spellings(label, columns[label])
        lines += ["", "[labels]  # what each means, in a few words"]
        lines += [f'# {_quote(text)} = ""' for text in sorted(set(classes) - {""})]
    return "\n".join(lines) + "\n"


def _words(name: str) -> list[str]:
    return re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _named(names: Iterable[str], words: tuple[str, ...]) -> list[str]:
    """The names that hold one of the words, in the words' order."""
    return [name for word in words for name in names if word in _words(name)]


def _only_named(names: Iterable[str], words: tuple[str, ...]) -> list[str]:
    """As `_named`, but for goat_id and not goat_age."""
    return [name for name in _named(names, words) if set(_words(name)) <= {*words, "id", "name", "no", "number", "ear"}]


def _media_folder(base: Path, table: Table, file: str) -> str:
    """The one folder beside the table that holds its first files, if there is such a one."""
    cells = [cell for cell in table.column(file) if cell][:50]
    for folder in sorted(path for path in base.iterdir() if path.is_dir() and not is_system_file(path.name)):
        media = MediaFolder(folder)
        if sum(bool(media.matches(cell)) for cell in cells) * 10 >= len(cells) * 8:
            return folder.name
    return "."


def _quote(value: str | list[str]) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
