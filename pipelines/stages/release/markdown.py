"""Writes Markdown in which text from a dataset or a user cannot act as markup."""

import re
from collections.abc import Iterable, Sequence

from data_contracts.support.console import printable


def escape(value: object) -> str:
    text = printable(" ".join(str(value).split())).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    # An underscore between letters or digits is no emphasis, and most labels have one.
    text = re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]", r"\\\g<0>", text)
    return re.sub(r"^(\d+)([.)] )", r"\1\\\2", text)


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    lines = [[escape(cell) for cell in header], ["---"] * len(header)]
    lines += [[f"{cell:,}" if isinstance(cell, int) else escape(cell) for cell in row] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
