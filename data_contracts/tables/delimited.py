"""Splits text into rows with `csv`, and refuses a stray quote that would swallow rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import chain

from data_contracts.errors import OpenFarmError

# An embedding or an essay may fill one cell.
csv.field_size_limit(max(csv.field_size_limit(), 2**30))


def separators_of(text: str) -> str:
    """Return the separators to try. R's `write.table` puts a space between quoted cells."""
    return ",;\t|" + (" " if re.match(r'"[^"\n]*" "', text) else "")


def split_rows(text: str, separator: str, where: str, *, is_prose: bool) -> Iterator[tuple[int, list[str]]]:
    """Yield each row with the number of its first line. In prose, a cell may hold any lines."""
    lines = io.StringIO(text.replace("\0", "")).readlines()

    @cache
    def cells_by_column() -> set[tuple[int, str]]:
        unquoted = (line.split(separator) for line in lines if line.count('"') % 2 == 0)
        counts = Counter((column, cell.strip('" \n')) for cells in unquoted for column, cell in enumerate(cells))
        return {(column, cell) for (column, cell), count in counts.items() if cell and count > 1}

    # Only a quote that is never closed takes in the blank line that is added here.
    reader = csv.reader(chain(lines, ["\n"]), delimiter=separator, skipinitialspace=True)
    start = 0
    for row in reader:
        is_unclosed = bool(row) and reader.line_num > len(lines)
        may_swallow = reader.line_num > start + 1 and not is_prose
        if is_unclosed or (
            may_swallow and _swallows_rows(row, lines[start : reader.line_num], separator, cells_by_column())
        ):
            raise OpenFarmError(
                f'{where}, line {start + 1}: a quote (") opens and takes in later rows. '
                "Check its quotes: close or remove it."
            )
        yield start + 1, row
        start = reader.line_num


def _swallows_rows(row: list[str], lines: list[str], separator: str, usual_cells: set[tuple[int, str]]) -> bool:
    """Return whether a cell of several lines is badly quoted, or holds values in the columns where other rows do."""
    stripped = [line.rstrip() + "\n" for line in lines]
    try:
        next(csv.reader(stripped, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    for column, cell in enumerate(row):
        if "\n" not in cell:
            continue
        first, *middle, last = (line.split(separator) for line in cell.split("\n"))
        pieces = [piece for line in middle if len(line) >= max(2, len(row) - 1) for piece in enumerate(line)]
        if column + len(first) >= len(row):
            pieces += enumerate(first[1:], column + 1)
        if len(last) > max(1, column):
            pieces += enumerate(last)
        if any((at, piece.strip()) in usual_cells for at, piece in pieces):
            return True
    return False
