"""From a file's bytes to grids of text: one for each sheet, or for each separator that a text file might use."""

import csv
import datetime
import io
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from data_contracts.errors import OpenFarmError
from pipelines.core.member import refuse_unsafe_zip

MAX_TABLE_BYTES = 50 * 2**20
_MAX_SHEET_CELLS = 20_000_000
_SEPARATORS = ",;\t|"
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060\x00\x1a"))
_BYTE_ORDER_MARKS = (
    (b"\xff\xfe\0\0", "utf-32"),
    (b"\0\0\xfe\xff", "utf-32"),
    (b"\xff\xfe", "utf-16"),
    (b"\xfe\xff", "utf-16"),
)


@dataclass(frozen=True)
class Grid:
    sheet: str | None
    lines: Iterator[tuple[int, list[str]]]
    """Each row that is not blank, with its number as an editor shows it."""
    note: str | None = None
    merged: Sequence[tuple[int, int, int]] = ()
    """The first line, last line and column index of each cell that is merged downwards."""


def read_grids(data: bytes, where: object) -> list[Grid]:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _sheets(data, where)
    text, note = decode_text(data, where)
    return [Grid(None, _delimited(text, separator, where), note) for separator in _SEPARATORS]


def decode_text(data: bytes, where: object) -> tuple[str, str | None]:
    """The text, and a note if its encoding had to be guessed."""
    encoding = next((name for mark, name in _BYTE_ORDER_MARKS if data.startswith(mark)), "utf-8-sig")
    if encoding == "utf-8-sig" and b"\0" in data[:2]:
        encoding = "utf-16-le" if data[0] else "utf-16-be"
    try:
        return data.decode(encoding), None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
    # Some UTF-8 beside the stray bytes means two encodings in one file, which no guess can read.
    if encoding == "utf-8-sig" and data.decode(errors="ignore").isascii() and b"\0" not in data:
        try:
            return data.decode("cp1252"), f"{where} is not UTF-8, and was read as Windows-1252. Check its accents."
        except UnicodeDecodeError:
            pass
    raise OpenFarmError(f"{where}, line {line}: the text is in an unknown encoding. Save the file as UTF-8.")


def cell_text(cell: object) -> str:
    """The same text whether a cell was typed as a number or as text, with its spacing tidied."""
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return str(cell.date())
    text = str(cell)
    return " ".join((text if text.isascii() else unicodedata.normalize("NFC", text)).translate(_INVISIBLE).split())


def _delimited(text: str, separator: str, where: object) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    start = 1
    try:
        for row in reader:
            # A quote that never closes would silently swallow the rows after it.
            swallowed = [line for cell in row for line in cell.split("\n")[1:]]
            if any(line.count(separator) >= max(2, len(row) - 1) for line in swallowed[:-1] or swallowed):
                raise OpenFarmError(
                    f'{where}, line {start}: a quote (") opens and takes in later rows. Close or remove it.'
                )
            if any(cells := [cell_text(cell) for cell in row]):
                yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise OpenFarmError(f"{where}, line {start}: {error}. Look for a quote that is never closed.") from error


def _sheets(data: bytes, where: object) -> list[Grid]:
    try:
        if data.startswith(b"PK"):
            _refuse_huge_workbook(data, where)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        visible = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = {name: workbook.get_sheet_by_name(name) for name in visible}
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise OpenFarmError(f"{where} cannot be read as a workbook ({error}). Save it again as xlsx or CSV.") from error

    def lines(name: str) -> Iterator[tuple[int, list[str]]]:
        for number, row in enumerate(sheets[name].to_python(skip_empty_area=False), 1):
            if any(cells := [cell_text(cell) for cell in row]):
                yield number, cells

    def merged(name: str) -> list[tuple[int, int, int]]:
        ranges = sheets[name].merged_cell_ranges or ()
        return [(top + 1, bottom + 1, left) for (top, left), (bottom, _) in ranges if bottom > top]

    return [Grid(name, lines(name), merged=merged(name)) for name in sheets]


def _refuse_huge_workbook(data: bytes, where: object) -> None:
    """The reader allocates the whole rectangle up to the furthest filled cell, however empty it is."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        refuse_unsafe_zip(where, archive.infolist(), 0)
        for name in filter(partial(re.match, r"xl/worksheets/[^/]+\.xml"), archive.namelist()):
            columns, rows = set(), 0
            for cell in re.finditer(rb'<c r="([A-Z]{1,3})(\d{1,7})"[^>/]*>', archive.read(name)):
                columns.add(cell[1])
                rows = max(rows, int(cell[2]))
            width = max((sum((c - 64) * 26**i for i, c in enumerate(reversed(key))) for key in columns), default=0)
            if rows * width > _MAX_SHEET_CELLS:
                raise OpenFarmError(
                    f"A sheet of {where} spans {rows:,} rows by {width:,} columns, over the limit of "
                    f"{_MAX_SHEET_CELLS:,} cells. Delete any stray cell far from the table."
                )
