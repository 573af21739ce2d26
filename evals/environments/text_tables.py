"""Reading a table of text from Parquet, JSON Lines, CSV or TSV. Every cell stays text."""

import codecs
import csv
import io
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

from data_contracts.errors import OpenFarmError

SUFFIXES = (".parquet", ".jsonl", ".csv", ".tsv")
MAX_BYTES = 256 * 2**20
_TITLE_LINES = 20

_Rows = Iterator[tuple[str, Mapping[str, object]]]


@dataclass(frozen=True)
class Record:
    where: str
    cells: dict[str, str]


def read_records(path: Path, columns: Sequence[str], optional: Sequence[str] = ()) -> list[Record]:
    """The trimmed cells of every row that is not blank. No cell of `columns` may be empty."""
    if path.stat().st_size > MAX_BYTES:
        raise OpenFarmError(f"{path} is over the limit of {MAX_BYTES // 2**20} MiB for a text dataset.")
    reader = {".parquet": _parquet_rows, ".jsonl": _json_rows}.get(path.suffix.lower())
    records = []
    for place, row in reader(path) if reader else _delimited_rows(path, columns):
        found = {_plain(name): "" if value is None else str(value).strip() for name, value in row.items()}
        if not any(found.values()):
            continue
        cells = {name: found.get(_plain(name), "") for name in (*columns, *optional)}
        if missing := [name for name in columns if not cells[name]]:
            raise OpenFarmError(f"{place} of {path} has no {' or '.join(missing)}. Fill it in, or delete the row.")
        records.append(Record(f"{place} of {path}", cells))
    if not records:
        raise OpenFarmError(f"{path} has no rows. Check that it is the right file.")
    return records


@lru_cache(maxsize=256)
def _plain(header: str) -> str:
    return re.sub(r"[\s_]", "", header).casefold()


def _text(path: Path) -> str:
    data = path.read_bytes()
    try:
        text = data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise OpenFarmError(f"Line {line} of {path} is not UTF-8 text. Save the file as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _parquet_rows(path: Path) -> _Rows:
    from data_contracts.releases.rows import read_rows

    return ((f"Row {number}", row.values) for number, row in enumerate(read_rows([path]), 1))


def _json_rows(path: Path) -> _Rows:
    for number, line in enumerate(_text(path).split("\n"), 1):
        try:
            row = json.loads(line) if line.strip() else {}
        except (ValueError, RecursionError):
            row = None
        if not isinstance(row, dict):
            raise OpenFarmError(f"Line {number} of {path} is not a JSON object. Mend it, or fetch the file again.")
        yield f"Line {number}", row


def _delimited_rows(path: Path, columns: Sequence[str]) -> _Rows:
    text = _text(path)
    delimiter, skipped = _find_header(text, columns, path)
    reader = csv.reader(islice(io.StringIO(text), skipped, None), delimiter=delimiter, strict=True)
    try:
        header = next(reader)
        if repeated := [name for name in columns if list(map(_plain, header)).count(_plain(name)) > 1]:
            raise OpenFarmError(f"{path} has the column {repeated[0]} twice. Delete or rename one.")
        for cells in reader:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise csv.Error("it has more cells than the header")
            if cells != header:
                yield f"Line {skipped + reader.line_num}", dict(zip(header, cells, strict=False))
    except csv.Error as error:
        place = f"Line {skipped + reader.line_num} of {path}"
        raise OpenFarmError(f"{place} cannot be read ({error}). Check its quotes and separators.") from None


def _find_header(text: str, columns: Sequence[str], path: Path) -> tuple[str, int]:
    """The separator, and how many lines stand above the header."""
    for number, line in enumerate(islice(io.StringIO(text), _TITLE_LINES)):
        for delimiter in ",;\t|":
            if {_plain(cell).strip('"') for cell in line.split(delimiter)}.issuperset(map(_plain, columns)):
                return delimiter, number
    raise OpenFarmError(f"{path} has no header with the columns {', '.join(columns)}. Check that it is the right file.")
