"""Turns the text of a column's cells into values: one spelling for each name, and numbers where they are meant."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal

from data_contracts.contract import ColumnType, Value
from data_contracts.errors import OpenFarmError, list_some
from data_contracts.tables.spelling import NO_VALUE, normalize
from data_contracts.tables.table import Table

# No leading zeros: 007 is an id.
_NUMBER = re.compile(r"[-+]?(0|[1-9][0-9]{0,14})([.,][0-9]+)?([eE](\+?[0-9]{1,2}|-[0-9]{1,3}))?")
_THOUSANDS_OR_DECIMALS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")
_PADDED_NUMBER = re.compile(r"[-+]?[0-9]{1,15}([.,][0-9]{1,20})?(e[-+][0-9]{1,2})?")


def unify_spellings(column: str, cells: Sequence[str], preferred: Iterable[str] = ()) -> tuple[list[str], list[str]]:
    """Give cells that differ only in case or spacing the preferred or commonest spelling. Return warnings too."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for cell in cells:
        spellings[normalize(cell)][cell] += 1
    chosen = {key: min(seen, key=lambda text: (-seen[text], text)) for key, seen in spellings.items()}
    chosen |= {normalize(text): text for text in preferred}
    merged = [" = ".join(map(repr, sorted(seen))) for seen in spellings.values() if len(seen) > 1]
    warning = f"In {column}, these differ only in case or spacing, and count as one: {list_some(merged)}."
    return [chosen[normalize(cell)] for cell in cells], [warning] if merged else []


def without_point_zero(ids: Sequence[str]) -> list[str]:
    """Turn 7.0 back into 7 if all ids end so. pandas writes them that way when one cell is blank."""
    if all(re.fullmatch(r"[0-9]{1,15}[.,]0+", text) or normalize(text) in NO_VALUE for text in ids):
        return [re.sub("[.,]0+", "", text) for text in ids]
    return list(ids)


def typed_values(table: Table, column: str, cells: Sequence[str]) -> tuple[ColumnType, list[Value], list[str]]:
    """Return the column's type, values and warnings. It holds numbers only if every filled cell is a number."""
    filled = [
        (row, normalize(cell)) for row, cell in zip(table.rows, cells, strict=True) if normalize(cell) not in NO_VALUE
    ]
    words = [row for row, cell in filled if not _NUMBER.fullmatch(cell)]
    if words or not filled:
        warning = f"{column} is read as text, as it holds no plain number in {table.places(words)}."
        return "string", [cell or None for cell in cells], [warning] if 2 * len(words) < len(filled) else []
    refuse_ambiguous_commas(table, column, cells)
    numbers = [None if normalize(cell) in NO_VALUE else float(normalize(cell).replace(",", ".")) for cell in cells]
    if all(number is None or (number.is_integer() and abs(number) < 2**53) for number in numbers):
        return "int", [None if number is None else int(number) for number in numbers], []
    return "float", [None if number is None else _without_float_noise(number) for number in numbers], []


def _without_float_noise(number: float) -> float:
    """Round away the last digits, in which a workbook and its CSV export differ."""
    return round(number, 9) if abs(number) >= 1e-3 else float(f"{number:.9g}")


def number_in(cell: str) -> Decimal | None:
    """Return the number that a cell spells, even as 01 or 1,0. Return None for a word, or an ambiguous 1,234."""
    text = normalize(cell).replace("\u2212", "-")
    if _THOUSANDS_OR_DECIMALS.fullmatch(text) or not _PADDED_NUMBER.fullmatch(text):
        return None
    return Decimal(text.replace(",", ".")) + 0  # Adding 0 turns -0 into 0.


def refuse_ambiguous_commas(table: Table, column: str, cells: Sequence[str]) -> None:
    """Stop at a number such as 1,234, unless another cell shows that the column's commas are decimal commas."""
    with_comma = [(row, cell) for row, cell in zip(table.rows, cells, strict=True) if "," in cell]
    if with_comma and all(_THOUSANDS_OR_DECIMALS.fullmatch(cell) for _, cell in with_comma):
        row, cell = with_comma[0]
        raise OpenFarmError(
            f"{table.place(row)}: {cell} in {column} could be {cell.replace(',', '')} or "
            f"{cell.replace(',', '.')}. Write it with a decimal point and no thousands separator."
        )
