"""Reads Raven's selection tables: finds the columns that place a call, and merges the rows that are one call."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

from data_contracts.errors import OpenFarmError
from data_contracts.tables.spelling import normalize
from data_contracts.tables.table import Table
from pipelines.intake.dataset_rows import DatasetRow, Span
from pipelines.intake.times import seconds, spans


@dataclass(frozen=True)
class RavenColumns:
    """Holds the names of Raven's standard columns, as one table spells them."""

    begin: str
    end: str
    offset: str | None
    files: tuple[str, ...]
    channel: str | None
    selection: str | None
    view: str | None

    @classmethod
    def of(cls, table: Table) -> Self | None:
        # R saves the names with dots: Begin.Time..s.
        spelt = {re.sub("[^a-z]", "", name.casefold()): name for name in table.header}
        if not ("begintimes" in spelt and "endtimes" in spelt):
            return None
        return cls(
            spelt["begintimes"],
            spelt["endtimes"],
            spelt.get("fileoffsets") or spelt.get("fileoffset"),
            tuple(spelt[name] for name in ("beginfile", "beginpath") if name in spelt),
            spelt.get("channel"),
            spelt.get("selection"),
            spelt.get("view"),
        )


def selection_spans(table: Table, raven: RavenColumns, files: Sequence[str]) -> list[Span | None]:
    """Return each row's start and end within its file. Over a sequence of files, Raven's times count from the first."""
    found = spans(table, raven.begin, raven.end)
    if raven.offset is None:
        _refuse_unplaced_sequence(table, files, found)
        return found
    placed: list[Span | None] = []
    for row, span, cell in zip(table.rows, found, table.column(raven.offset), strict=True):
        offset = seconds(cell)
        if span and not 0 <= offset < 1e9:
            raise OpenFarmError(f"{table.place(row)}: {cell!r} is no {raven.offset}. Save the table from Raven again.")
        # Raven rounds the offset to four decimals, so in a sequence's first file the times themselves are better.
        if span and abs(offset - span[0]) > 1e-4:
            if not any(files):
                raise OpenFarmError(
                    f"{table.place(row)}: the selection is in a later file of a sequence, and the table does not say "
                    "which. In Raven, add the measurement Begin File, and save the table again."
                )
            span = (round(offset, 6), round(offset + span[1] - span[0], 6))
        placed.append(span)
    return placed


def one_row_for_each_selection(
    table: Table, raven: RavenColumns, rows: Sequence[DatasetRow], deciding: Collection[int]
) -> list[DatasetRow]:
    """Merge the rows that Raven writes for each view and channel of a selection, unless a `deciding` cell differs."""
    views = table.column(raven.view) if raven.view else [""] * len(rows)
    # A waveform has no frequencies to measure, so the spectrogram's cells come first.
    order = sorted(range(len(rows)), key=lambda at: (rows[at].channel or 0, "spectro" not in views[at].casefold()))
    selections: dict[object, list[DatasetRow]] = defaultdict(list)
    for row in (rows[at] for at in order):
        calls = selections[row.selection or row.channel, row.file_names, row.span]
        for index, call in enumerate(calls):
            if all(len({normalize(call.cells[at]), normalize(row.cells[at])} - {""}) < 2 for at in deciding):
                cells = [first or second for first, second in zip(call.cells, row.cells, strict=True)]
                calls[index] = replace(call, cells=cells, number=min(call.number, row.number))
                break
        else:
            calls.append(row)
    return sorted((call for calls in selections.values() for call in calls), key=lambda row: row.number)


def _refuse_unplaced_sequence(table: Table, files: Sequence[str], found: Sequence[Span | None]) -> None:
    """Stop if the times of different files never overlap, as they then seem to count from the first file's start."""
    starts = defaultdict(list)
    for file, span in zip(files, found, strict=True):
        if file and span:
            starts[file].append(span[0])
    ranges = sorted((min(times), max(times)) for times in starts.values())
    if len(ranges) > 1 and all(earlier[1] < later[0] for earlier, later in pairwise(ranges)):
        raise OpenFarmError(
            f"The times of {table.where} seem to run on through its {len(ranges)} files, so they do not say where in "
            "a file a call is. In Raven, add the measurement File Offset (s), and save the table again. If they do "
            "count from the start of each file, copy Begin Time (s) to a column of that name."
        )
