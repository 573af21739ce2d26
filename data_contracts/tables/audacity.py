"""Reads Audacity's label tracks, which have a start, an end and a text on each line, and no header."""

import re

from data_contracts.errors import OpenFarmError
from data_contracts.support.files import decode_text
from data_contracts.tables.grids import cell_text
from data_contracts.tables.table import Table, TableRow, refuse_many_rows

HEADER = ("start", "end", "label")
_TIME = r' *"?(-?[0-9]*[.,]?[0-9]+(?:[eE][-+]?[0-9]+)?)"?\s*?'
_LABEL = re.compile(rf"{_TIME}\t{_TIME}(?:\t(.*))?")


def is_label_track(data: bytes) -> bool:
    """Return whether the first line begins with two numbers and a tab between them, as no table's header does."""
    start = re.sub(rb"[^\t\n\r -~]", b"", data[:1000]).decode().strip()
    return _LABEL.fullmatch(re.split("[\r\n]", start)[0]) is not None


def resembles_label_track(data: bytes) -> bool:
    """Return whether this looks like a label track that was given a title, or saved with other separators."""
    return re.search(rb"(?m)^[0-9]+[.,][0-9]+[\t,;][0-9]+[.,][0-9]+[\t,;]", data[:1000]) is not None


def read_label_track(data: bytes, where: str) -> Table:
    text, warning = decode_text(data, where)
    rows = []
    for number, line in enumerate(text.split("\n"), 1):
        # Under a label, a backslash begins the frequencies of its spectral selection.
        if not cell_text(line) or line.lstrip('" ').startswith("\\"):
            continue
        if not (match := _LABEL.fullmatch(line.lstrip("\ufeff"))):
            raise OpenFarmError(
                f"{where}, line {number}: this is no label of Audacity's, which is a start, an end and a text, "
                "with tabs between them. Mend the line, or export the labels again."
            )
        label = cell_text(match[3] or "")
        if re.fullmatch('".*"', label):  # as a spreadsheet saves it
            label = label[1:-1].replace('""', '"').strip()
        rows.append(TableRow(number, [match[1], match[2], label]))
        refuse_many_rows(where, len(rows))
    return Table(where, list(HEADER), rows, warning=warning)
