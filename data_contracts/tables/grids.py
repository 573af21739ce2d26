"""From a file's bytes to grids of text: one for each sheet, or for each separator that a text file might use."""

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
from typing import Any

from data_contracts.errors import OpenFarmError
from data_contracts.support.files import decode_text, refuse_unsafe_zip
from data_contracts.tables.delimited import separators_of, split_rows

_MAX_CELLS = 20_000_000
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060\x00\x1a"))

Line = tuple[int, list[str]]
"""A row that is not blank, with its number as an editor shows it."""


@dataclass(frozen=True, eq=False)
class Grid:
    sheet: str | None
    lines: Iterator[Line]
    warning: str | None = None
    merged: Sequence[tuple[int, int, int]] = ()
    """The first line, last line and column index of each cell that is merged downwards."""
    is_hidden: bool = False
    may_have_row_names: bool = False
    """Whether it is written as R writes a table, so that a cell too many in each row is no decimal comma."""


def read_grids(data: bytes, where: str, verbatim: bool) -> list[Grid]:
    """`verbatim` is for prose, whose cells keep their spacing and may span many lines."""
    to_text = (lambda cell: cell.strip() if isinstance(cell, str) else cell_text(cell)) if verbatim else cell_text
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _sheets(data, where)
    if where.lower().endswith((".parquet", ".jsonl")):
        frame = _parquet(data, where) if where.lower().endswith(".parquet") else _json_lines(data, where)
        cells = [frame.columns, *frame.astype(object).fillna("").itertuples(index=False)]
        return [Grid(None, _lines(cells, to_text, first=0))]
    text, warning = decode_text(data, where)
    quotes_first_cell = text.rstrip().rpartition("\n")[2].startswith('"')
    return [
        Grid(
            None,
            _delimited(text, separator, where, to_text),
            warning,
            may_have_row_names=quotes_first_cell or separator == "\t",
        )
        for separator in separators_of(text)
    ]


def cell_text(cell: object) -> str:
    """The same text whether a cell was typed as a number or as text, with its spacing tidied."""
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return str(cell.date())
    # Without its days, as pandas would write them.
    text = str(datetime.timedelta(seconds=cell.total_seconds()) if isinstance(cell, datetime.timedelta) else cell)
    return " ".join((text if text.isascii() else unicodedata.normalize("NFC", text)).translate(_INVISIBLE).split())


def _lines(rows: Iterable[Iterable[object]], to_text: Callable[[object], str], first: int) -> Iterator[Line]:
    return ((number, cells) for number, row in enumerate(rows, first) if any(cells := [*map(to_text, row)]))


def _delimited(text: str, separator: str, where: str, to_text: Callable[[object], str]) -> Iterator[Line]:
    height = text.count("\n") + 1
    for number, row in split_rows(text, separator, where, is_prose=to_text is not cell_text):
        _refuse_too_many_cells(where, height, len(row))
        yield from _lines([row], to_text, number)


def _parquet(data: bytes, where: str) -> Any:
    import pandas

    try:
        return pandas.read_parquet(io.BytesIO(data), dtype_backend="pyarrow")
    except (ValueError, OSError) as error:
        raise OpenFarmError(f"{where} cannot be read as Parquet ({error}). Save or fetch it again.") from error


def _json_lines(data: bytes, where: str) -> Any:
    import pandas

    rows = []
    for number, line in enumerate(decode_text(data, where)[0].split("\n"), 1):
        try:  # line by line, as `read_json` would not say which is at fault
            rows.append({**json.loads(line.strip() or "{}")})
        except (ValueError, TypeError, RecursionError):
            raise OpenFarmError(f"Line {number} of {where} is not a JSON object. Mend it, or fetch it again.") from None
    return pandas.DataFrame(rows, dtype=object)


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
    """The reader allocates the whole rectangle up to the furthest filled cell, however empty it is."""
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
