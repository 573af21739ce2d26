"""Reads a table: finds the right sheet or separator, the header, and the rows below it."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from data_contracts.errors import OpenFarmError, list_some, suggest
from data_contracts.tables.grids import Grid, NumberedCells, read_grids

MAX_TABLE_BYTES = 50 * 2**20
MAX_ROWS = 200_000
_HEADER_WITHIN_ROWS = 50
_ONE_MORE_CELL = "Every row has one more: name that column, quote decimal commas, or in R save with row.names = FALSE."
_STRAY_SEPARATOR = "Put quotes around any cell that holds the separator."


class MissingColumn(OpenFarmError):
    """Is raised if a table's header lacks a column that is needed."""

    def __init__(self, fault: str, advice: str) -> None:
        super().__init__(f"{fault} {advice}")
        self.fault = fault


@dataclass(frozen=True, slots=True)
class TableRow:
    number: int
    """Is the row's number as an editor shows it."""
    cells: list[str]
    where: str = ""
    """Names the row's file, if the table was stacked from several."""


@dataclass(frozen=True)
class Table:
    where: str
    header: list[str]
    rows: list[TableRow]
    sheet: str | None = None
    warning: str | None = None
    other_sheets: tuple[str, ...] = ()
    """Names the workbook's sheets that hold something, but were not read."""
    sheets_alike: tuple[str, ...] = ()
    """Names those of the other sheets that have the same columns."""

    @property
    def warnings(self) -> list[str]:
        warnings = [self.warning] if self.warning else []
        if self.other_sheets:
            alike = f" {list_some(self.sheets_alike)} has these columns too. To use all, put their rows in one sheet."
            warnings.append(
                f"Only the sheet {self.sheet} of {self.where} is read, and not the {len(self.other_sheets)} other(s): "
                f"{list_some(self.other_sheets)}.{alike if self.sheets_alike else ''}"
            )
        return warnings

    def place(self, row: TableRow) -> str:
        return f"{row.where or self.where}, line {row.number}" if row.number else row.where

    def places(self, rows: Iterable[TableRow]) -> str:
        numbers: dict[str, dict[int, None]] = defaultdict(dict)
        for row in rows:
            numbers[row.where or self.where][row.number] = None
        return list_some(
            (f"{where}, line(s) {list_some(lines)}" if any(lines) else where for where, lines in numbers.items()),
            limit=3,
        )

    def positions(self, column: str) -> list[int]:
        return [index for index, name in enumerate(self.header) if normalize_header(name) == normalize_header(column)]

    def column(self, name: str) -> list[str]:
        positions = self.positions(name)
        if len(positions) > 1 and any(len({row.cells[index] for index in positions}) > 1 for row in self.rows):
            raise OpenFarmError(f"{self.where} has {len(positions)} different columns named {name!r}. Rename one.")
        return [row.cells[positions[0]] for row in self.rows]


def normalize_header(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name.casefold()).removeprefix("#")


def read_table_file(
    path: Path, required: Sequence[str] = (), *, verbatim: bool = False, max_bytes: int = MAX_TABLE_BYTES
) -> Table:
    return read_table(table_bytes(path, max_bytes), str(path), required, verbatim=verbatim)


def table_bytes(path: Path, max_bytes: int = MAX_TABLE_BYTES) -> bytes:
    if not path.is_file():
        raise OpenFarmError(f"There is no table at {path}. Check the path.")
    refuse_large_table(path, path.stat().st_size, max_bytes)
    return path.read_bytes()


def refuse_large_table(where: object, size: int, max_bytes: int = MAX_TABLE_BYTES) -> None:
    if size > max_bytes:
        raise OpenFarmError(f"{where} is over the limit of {max_bytes >> 20} MiB. Remove the columns not needed.")


def refuse_many_rows(where: str, count: int) -> None:
    if count > MAX_ROWS:
        raise OpenFarmError(f"{where} has over {MAX_ROWS:,} rows, which is the limit. Split the dataset.")


def read_table(
    data: bytes, where: str, required: Sequence[str] = (), sheet: str | None = None, *, verbatim: bool = False
) -> Table:
    """Read a table. Its header is the first row with the `required` names, or else the first as wide as most."""
    tops, errors = [], []
    for grid in read_grids(data, where, verbatim):
        top: list[NumberedCells] = []
        try:
            for line in islice(grid.lines, _HEADER_WITHIN_ROWS):
                top.append(line)
        except OpenFarmError as error:
            errors.append((grid, error))  # matters only if this turns out to be the right separator
        tops.append((grid, top))
    wanted = _wanted_grids([grid for grid, _ in tops], sheet, where)
    candidates = [(*_find_header(top, required), grid, top) for grid, top in tops if top and grid in wanted]
    if not candidates:
        raise errors[0][1] if errors else OpenFarmError(f"{where} is empty. It needs a header row and rows below it.")

    score, index, grid, top = max(candidates, key=lambda candidate: candidate[0])
    header = top[index][1]
    # With the right separator, a faulty quote can hide the header.
    if errors and (score[0] < len(required) or score[1] < 2):
        raise errors[0][1]
    require_columns(where, header, required)
    rivals = [other.sheet for other_score, _, other, _ in candidates if other.sheet and other_score[0] == score[0]]
    if required and len(rivals) > 1:
        raise OpenFarmError(
            f'The sheets {list_some(rivals)} of {where} all have these columns. Name one with sheet = "...".'
        )
    for failed, failure in errors:
        if failed is grid:
            raise failure
    others = {other.sheet: lines for other, lines in tops if other.sheet and lines and other is not grid}
    names = {normalize_header(name) for name in required or header if name}
    alike = [name for name, lines in others.items() if _find_header(lines, list(names))[0][0] == len(names)]
    rows = _read_rows(header, top[index + 1 :], grid, where)
    return Table(where, header, rows, grid.sheet, grid.warning, tuple(others), tuple(alike))


def require_columns(where: str, header: Sequence[str], required: Sequence[str]) -> None:
    if missing := [name for name in required if normalize_header(name) not in map(normalize_header, header)]:
        advice = suggest(missing[0], filter(None, header))
        raise MissingColumn(f"{where} has no column {list_some(map(repr, missing), limit=4)} in its header.", advice)


def _wanted_grids(grids: list[Grid], sheet: str | None, where: str) -> list[Grid]:
    """Return the sheet that is named, or else all the grids that are not hidden."""
    if sheet is None or not any(grid.sheet for grid in grids):
        return [grid for grid in grids if not grid.is_hidden]
    named = [grid for grid in grids if normalize_header(grid.sheet or "") == normalize_header(sheet)]
    if not named:
        raise OpenFarmError(f"{where} has no sheet {sheet!r}. {suggest(sheet, [str(grid.sheet) for grid in grids])}")
    return [grid for grid in named if grid.sheet == sheet] or named


def _find_header(top: list[NumberedCells], required: Sequence[str]) -> tuple[tuple[int, int], int]:
    """Return a score of how well the grid fits, and the index of its likeliest header."""
    wanted = set(map(normalize_header, required))
    found = [len(wanted & set(map(normalize_header, cells))) for _, cells in top]
    widths = [sum(map(bool, cells)) for _, cells in top]
    usual = sorted(widths)[len(widths) // 2]
    index = found.index(max(found)) if any(found) else next(i for i, width in enumerate(widths) if width >= usual)
    # R and pandas number the rows, in a first column that has no name.
    if not any(found) and index and widths[index - 1] == usual - 1 > 1 and _are_row_numbers(top[index:]):
        index -= 1
    return (found[index], min(widths[index], usual)), index


def _are_row_numbers(lines: Sequence[NumberedCells]) -> bool:
    first_cells = [cells[0] for _, cells in lines]
    return all(cell.isdecimal() for cell in first_cells) and len(set(first_cells)) == len(lines)


def _read_rows(header: list[str], first: list[NumberedCells], grid: Grid, where: str) -> list[TableRow]:
    has_one_more = all(len(cells) == len(header) + 1 for _, cells in first) and any(cells[-1] for _, cells in first)
    row_names = int(grid.may_have_row_names and has_one_more and _are_row_numbers(first))
    rows = []
    for number, cells in chain(first, grid.lines):
        cells = cells[row_names:]
        if any(cells[len(header) :]):
            advice = _ONE_MORE_CELL if has_one_more and not row_names and len(first) > 1 else _STRAY_SEPARATOR
            raise OpenFarmError(f"{where}, line {number}: there are more cells than the header has names. {advice}")
        cells = cells[: len(header)] + [""] * (len(header) - len(cells))
        if cells != header:  # tables that were joined repeat it
            rows.append(TableRow(number, cells))
        refuse_many_rows(where, len(rows))
    _fill_merged_cells(rows, grid.merged)
    return rows


def _fill_merged_cells(rows: Sequence[TableRow], merged: Sequence[tuple[int, int, int]]) -> None:
    """Copy a merged cell's value into every row that it covers. A workbook stores it only in the first."""
    numbers = [row.number for row in rows]
    for first, last, column in merged:
        covered = rows[bisect_right(numbers, first - 1) : bisect_right(numbers, last)]
        if covered and covered[0].number == first and column < len(covered[0].cells):
            for row in covered[1:]:
                row.cells[column] = covered[0].cells[column]
