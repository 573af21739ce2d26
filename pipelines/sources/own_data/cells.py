"""From a column's text to its values: names that are one, numbers, and times."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from data_contracts.contract import ColumnType, Value
from data_contracts.errors import OpenFarmError, list_some
from data_contracts.tables.spelling import NO_VALUE, normalize
from data_contracts.tables.table import Table

# No leading zeros: 007 is an id.
_NUMBER = re.compile(r"[-+]?(0|[1-9][0-9]{0,14})([.,][0-9]+)?([eE][-+]?[0-9]{1,2})?")
_THOUSANDS_OR_DECIMALS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")
_CLOCK = re.compile(r"(?:([0-9]{1,3}):)?([0-9]{1,4}):([0-9]{1,2}(?:[.,][0-9]+)?)")


def unify_spellings(column: str, cells: Sequence[str], preferred: Iterable[str] = ()) -> tuple[list[str], list[str]]:
    """Cells that differ only in case or spacing take the preferred or the commonest spelling, with a warning."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for cell in cells:
        spellings[normalize(cell)][cell] += 1
    chosen = {key: min(seen, key=lambda text: (-seen[text], text)) for key, seen in spellings.items()}
    chosen |= {normalize(text): text for text in preferred}
    merged = [" = ".join(map(repr, sorted(seen))) for seen in spellings.values() if len(seen) > 1]
    warnings = (
        [f"In {column}, these differ only in case or spacing, and count as one: {list_some(merged)}."] if merged else []
    )
    return [chosen[normalize(cell)] for cell in cells], warnings


def typed(table: Table, column: str, cells: Sequence[str]) -> tuple[ColumnType, list[Value], list[str]]:
    """Numbers if every cell that says anything is one, and otherwise text. With a warning, if most were numbers."""
    filled = [
        (row, normalize(cell)) for row, cell in zip(table.rows, cells, strict=True) if normalize(cell) not in NO_VALUE
    ]
    words = [f"line {row.number}" for row, cell in filled if not _NUMBER.fullmatch(cell)]
    if words or not filled:
        warning = f"{column} is read as text, as it holds no plain number in {list_some(words)}."
        return "string", [cell or None for cell in cells], [warning] if 2 * len(words) < len(filled) else []
    _refuse_ambiguous_commas(table, column, cells)
    numbers = [None if normalize(cell) in NO_VALUE else float(normalize(cell).replace(",", ".")) for cell in cells]
    if all(number is None or (number.is_integer() and abs(number) < 2**53) for number in numbers):
        return "int", [None if number is None else int(number) for number in numbers], []
    return "float", [None if number is None else round(number, 9) for number in numbers], []


def spans(table: Table, start: str, end: str) -> list[tuple[float, float] | None]:
    """Each row's start and end in seconds; None, for the whole file, where both are blank."""
    found: list[tuple[float, float] | None] = []
    starts, ends = table.column(start), table.column(end)
    _refuse_ambiguous_commas(table, start, starts)
    _refuse_ambiguous_commas(table, end, ends)
    for row, *texts in zip(table.rows, starts, ends, strict=True):
        first, last = map(_seconds, texts)
        if all(normalize(text) in NO_VALUE for text in texts):
            found.append(None)
        elif 0 <= first < last < math.inf:
            found.append((round(first, 6), round(last, 6)))
        else:
            raise OpenFarmError(
                f"{table.where}, line {row.number}: {texts[0]!r} to {texts[1]!r} is no stretch of a recording. "
                f"Give {start} and a later {end}, in seconds (12.5) or as h:mm:ss."
            )
    return found


def _seconds(text: str) -> float:
    if clock := _CLOCK.fullmatch(text):
        return int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", "."))
    try:
        return float(text.replace(",", ".").removesuffix("s"))
    except ValueError:
        return math.nan


def _refuse_ambiguous_commas(table: Table, column: str, cells: Sequence[str]) -> None:
    """1,234 is a decimal only if another cell of the column shows that its commas are."""
    with_comma = [(row, cell) for row, cell in zip(table.rows, cells, strict=True) if "," in cell]
    if with_comma and all(_THOUSANDS_OR_DECIMALS.fullmatch(cell) for _, cell in with_comma):
        row, cell = with_comma[0]
        raise OpenFarmError(
            f"{table.where}, line {row.number}: {cell} in {column} could be {cell.replace(',', '')} or "
            f"{cell.replace(',', '.')}. Write it with a decimal point and no thousands separator."
        )
