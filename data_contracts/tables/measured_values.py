"""Reads a measured number from a text or from a table's column, for a dataset's labels and a model's answers alike."""

import re
from collections.abc import Sequence

from data_contracts.errors import OpenFarmError, list_some
from data_contracts.tables.cell_values import refuse_ambiguous_commas
from data_contracts.tables.spelling import NO_VALUE, normalize
from data_contracts.tables.table import Table

# The limits keep a number's square finite.
_NUMBER = re.compile(r"[-+]?([0-9]{1,20}([.,][0-9]{0,30})?|[.,][0-9]{1,30})(e(\+?[0-9]{1,2}|-[0-9]{1,3}))?")
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")


def read_number(text: str) -> float | None:
    """Return the number that a text spells, or None if it holds anything else or is ambiguous, as 1,234 is."""
    text = _plain(text)
    return _value(text) if _NUMBER.fullmatch(text) and not ("," in text and _THOUSANDS.fullmatch(text)) else None


def read_numbers(table: Table, column: str, cells: Sequence[str], advice: str = "") -> list[float | None]:
    """Return each cell's number, or None for a blank. Stop at any other cell, and add `advice` to the message."""
    texts = ["" if normalize(cell) in NO_VALUE else _plain(cell) for cell in cells]
    if wrong := [at for at, text in enumerate(texts) if text and not _NUMBER.fullmatch(text)]:
        raise OpenFarmError(
            f"{column} is a measurement, but {len(wrong):,} of its cells hold no plain number: "
            f"{list_some(dict.fromkeys(repr(cells[at]) for at in wrong))}, in "
            f"{table.places(table.rows[at] for at in wrong)}. Leave out units and thousands separators."
            + (advice and f" {advice}")
        )
    refuse_ambiguous_commas(table, column, texts)
    with_point = next((at for at, text in enumerate(texts) if "." in text and _THOUSANDS.fullmatch(text)), None)
    if with_point is not None and any("," in text for text in texts):
        raise OpenFarmError(
            f"{table.place(table.rows[with_point])}: {cells[with_point]} in {column} could be a whole number, as other "
            "cells have commas. Write all of them with a decimal point and no thousands separator."
        )
    return [_value(text) if text else None for text in texts]


def _plain(text: str) -> str:
    return text.strip().lower().replace("\u2212", "-")


def _value(text: str) -> float:
    return float(text.replace(",", ".")) + 0  # Adding 0 turns -0 into 0.
