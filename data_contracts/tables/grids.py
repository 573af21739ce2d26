"""Turns a file's bytes into grids of text: one for each sheet, or for each separator that a text file might use."""

import datetime
import io
import json
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from data_contracts.errors import OpenFarmError
from data_contracts.support.files import decode_text, refuse_unsafe_zip
from data_contracts.tables.delimited import separators_of, split_rows

_MAX_CELLS = 20_000_000
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060\x00\x1a"))

NumberedCells = tuple[int, list[str]]
"""Pairs the number that an editor shows for a row with the row's cells."""


@dataclass(frozen=True, eq=False)
class Grid:
    sheet: str | None
    lines: Iterator[NumberedCells]
    warning: str | None = None
    merged: Sequence[tuple[int, int, int]] = ()
    """Lists the first line, last line and column index of each cell that is merged downwards."""
    is_hidden: bool = False
    may_have_row_names: bool = False
    """Is true if the text looks as R writes it, with row names in a first column that has no header."""


def read_grids(data: bytes, where: str, verbatim: bool) -> list[Grid]:
    """Return the file's grids. With `verbatim`, which is for prose, cells keep their spacing and line breaks."""
    to_text = (lambda cell: cell.strip() if isinstance(cell, str) else cell_text(cell)) if verbatim else cell_text
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _sheets(data, where)
    if where.lower().endswith((".parquet", ".jsonl")):
        return [Grid(None, _lines(_parquet_or_json_lines(data, where), to_text, first=0))]
    text, warning = decode_text(data, where)
    quotes_first_cell = text.rstrip().rpartition("\n")[2].startswith('"')
    grids = []
    for separator in separators_of(text):
        lines = _delimited(text, separator, where, to_text)
        grids.append(Grid(None, lines, warning, may_have_row_names=quotes_first_cell or separator == "\t"))
    return grids


def cell_text(cell: object) -> str:
    """Return a cell as text with tidy spacing, which is the same whether it was typed as a number or as text."""
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return str(cell.date())
    # Python's own timedelta prints as 1:30:00, where that of pandas adds "0 days".
    text = str(datetime.timedelta(seconds=cell.total_seconds()) if isinstance(cell, datetime.timedelta) else cell)
    return " ".join((text if text.isascii() else unicodedata.normalize("NFC", text)).translate(_INVISIBLE).split())


def _lines(rows: Iterable[Iterable[object]], to_text: Callable[[object], str], first: int) -> Iterator[NumberedCells]:
    for number, row in enumerate(rows, first):
        if any(cells := list(map(to_text, row))):
            yield number, cells


def _delimited(text: str, separator: str, where: str, to_text: Callable[[object], str]) -> Iterator[NumberedCells]:
    height = text.count("\n") + 1
    for number, row in split_rows(text, separator, where, is_prose=to_text is not cell_text):
        _refuse_too_many_cells(where, height, len(row))
        yield from _lines([row], to_text, number)


def _parquet_or_json_lines(data: bytes, where: str) -> list[Iterable[object]]:
    """Return the header, and then the rows."""
    import pandas

    if where.lower().endswith(".parquet"):
        try:
            frame = pandas.read_parquet(io.BytesIO(data), dtype_backend="pyarrow")
        except (ValueError, OSError) as error:
            raise OpenFarmError(f"{where} cannot be read as Parquet ({error}). Save or fetch it again.") from error
    else:
        frame = pandas.DataFrame(list(_json_objects(data, where)), dtype=object)
    return [frame.columns, *frame.astype(object).fillna("").itertuples(index=False)]


def _json_objects(data: bytes, where: str) -> Iterator[dict[str, object]]:
    for number, line in enumerate(decode_text(data, where)[0].split("\n"), 1):
        try:  # line by line, as `read_json` would not say which is at fault
            yield {**json.loads(line.strip() or "{}")}
        except (ValueError, TypeError, RecursionError):
            raise OpenFarmError(f"Line {number} of {where} is not a JSON object. Mend it, or fetch it again.") from None


def _sheets(data: bytes, where: str) -> list[Grid]:
    import pandas
    from python_calamine import CalamineError, SheetTypeEnum, SheetVisibleEnum

    def grid(name: str, is_hidden: bool) -> Grid:
        rows = pandas.read_excel(workbook, name, header=None, dtype=object, na_filter=False).to_numpy()
        ranges = workbook.book.get_sheet_by_name(name).merged_cell_ranges or ()
        merged = [(top + 1, bottom + 1, left) for (top, left), (bottom, _) in ranges if bottom > top]
        return Grid(name, _lines(rows, cell_text, first=1), merged=merged, is_hidden=is_hidden)

    try:
        if data.startswith(b"PK"):
            _refuse_huge_workbook(data, where)
        with pandas.ExcelFile(io.BytesIO(data), engine="calamine") as workbook:
            return [
                grid(sheet.name, sheet.visible != SheetVisibleEnum.Visible)
                for sheet in workbook.book.sheets_metadata
                if sheet.typ == SheetTypeEnum.WorkSheet
            ]
    except (CalamineError, ValueError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise OpenFarmError(f"{where} cannot be read as a workbook ({error}). Save it again as xlsx or CSV.") from error


def _refuse_huge_workbook(data: bytes, where: object) -> None:
    """Stop at a sheet with a cell far from the rest, as the reader would allocate every cell up to that one."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        refuse_unsafe_zip(where, archive.infolist(), 0)
        for name in filter(partial(re.match, r"xl/worksheets/[^/]+\.xml"), archive.namelist()):
            columns, rows = set(), 0
            for cell in re.finditer(rb'<c r="([A-Z]{1,3})(\d{1,7})"[^>/]*>', archive.read(name)):
                columns.add(cell[1])
                rows = max(rows, int(cell[2]))
            width = max((sum((c - 64) * 26**i for i, c in enumerate(reversed(key))) for key in columns), default=0)
            _refuse_too_many_cells(f"A sheet of {where}", rows, width)


def _refuse_too_many_cells(what: str, rows: int, width: int) -> None:
    if rows * width > _MAX_CELLS:
        raise OpenFarmError(
            f"{what} spans {rows:,} rows by {width:,} columns, over the limit of {_MAX_CELLS:,} cells. "
            "Delete any stray cell far from the table."
        )
