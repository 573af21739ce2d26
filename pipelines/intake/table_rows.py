"""Reads the rows of one table, which may be a spreadsheet, a Raven selection table or an Audacity label track."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from data_contracts.errors import OpenFarmError
from data_contracts.media.suffixes import medium_of
from data_contracts.tables.audacity import HEADER, is_label_track, read_label_track, resembles_label_track
from data_contracts.tables.cell_values import refuse_ambiguous_commas
from data_contracts.tables.table import Table, TableRow, read_table, require_columns
from pipelines.intake.config import FILE, Columns, DatasetConfig, same_column
from pipelines.intake.dataset_rows import DatasetRow, GatheredRows, Span
from pipelines.intake.files import TableFile
from pipelines.intake.raven import RavenColumns, one_row_for_each_selection, selection_spans
from pipelines.intake.times import channel_in, is_whole_minutes, moments, spans

_TOTAL = re.compile(
    r"((\S+ )?(sub)?totals?( calls| rows| ?[(:].*)?|sums?|mean|average|median|count|summe|gesamt|totale|totaal)\W*",
    re.IGNORECASE,
)


def read_any_table(file: TableFile, required: Sequence[str] = (), sheet: str | None = None) -> Table:
    """Read a table of any format. An empty file or Raven table need not have the `required` columns."""
    data = file.read()
    if not data.strip(b" \t\r\n\0\xef\xbb\xbf\xff\xfe"):
        return Table(file.where, [], [])
    if is_label_track(data):
        return read_label_track(data, file.where)
    try:
        return read_table(data, file.where, required, sheet)
    except OpenFarmError as error:
        try:
            table = read_table(data, file.where, (), sheet)
        except OpenFarmError:
            raise error from None
        if RavenColumns.of(table):
            return table
        if resembles_label_track(data):
            advice = "If these are Audacity's labels, export them again: with tabs, and with nothing above the first."
            raise OpenFarmError(f"{error} {advice}") from None
        raise


def add_table_rows(found: GatheredRows, file: TableFile, config: DatasetConfig, joined: Sequence[Table]) -> None:
    """Add a table's rows to `found`. It may lack the columns that the files' paths or the `joined` tables give."""
    named, from_paths = config.columns, found.from_paths
    required = [name for name in not_joined(config, joined) if name not in from_paths and not same_column(name, FILE)]
    placing = [name for name in (named.start, named.end, named.channel) if name]
    table = read_any_table(file, [*filter(None, [named.file]), *required, *placing], config.sheet)
    sheets_read = {other.sheet for other in joined if other.where.startswith(table.where)}
    unread = tuple(sheet for sheet in table.other_sheets if sheet not in sheets_read)
    found.warnings += replace(table, other_sheets=unread).warnings
    found.supplied[table.where] = {name for name in found.header if table.positions(name)}
    found.cuts_calls |= bool(named.channel)
    if not table.rows:
        return

    raven, is_track = RavenColumns.of(table), table.header == list(HEADER) and is_label_track(file.read())
    required = [name for name in required if not same_column(name, named.file)]
    require_columns(table.where, table.header, [*required, *placing])
    names_file = list(raven.files) if raven else []
    if named.file and table.positions(named.file):
        names_file = [named.file]
    table, remarks = _without_remarks(table, [*named.deciding, *config.join_keys], names_file)
    if remarks:
        places = table.places(remarks)
        found.warnings.append(f"Passed over, as they are totals or have no label, animal or file: {places}.")

    blank = [""] * len(table.rows)
    files = [table.column(name) for name in names_file]
    times = _times(table, named, raven, is_track, files[0] if files else blank)
    ends = table.column(last) if (last := named.end or named.start) else blank
    channel = named.channel or (raven and raven.channel)
    channels = table.column(channel) if channel else blank
    selections = table.column(raven.selection) if raven and raven.selection else blank
    columns = [table.column(name) if table.positions(name) else blank for name in found.header]
    rows = [
        DatasetRow(
            row.number,
            [column[at] for column in columns],
            table.where,
            file_names=tuple(column[at] for column in files) if files or times is not None else None,
            span=times[at] if times else None,
            channel=channel_in(channels[at], table.place(row)),
            hours_or_minutes=ends[at] if is_whole_minutes(ends[at]) else None,
            selection=selections[at],
            is_frame=config.video == "frame",
        )
        for at, row in enumerate(table.rows)
    ]
    if raven:
        rows = one_row_for_each_selection(table, raven, rows, deciding=range(len(named.deciding)))
    file_columns = [
        name
        for name in found.header
        if any(same_column(name, other) for other in (*names_file, named.file))
        or (same_column(name, FILE) and not table.positions(name) and name not in from_paths)
    ]
    if file_columns and not files and times is None:
        require_columns(table.where, table.header, file_columns)
    found.rows += rows
    found.file_columns.update(file_columns)
    found.cuts_calls |= times is not None


def not_joined(config: DatasetConfig, joined: Sequence[Table]) -> list[str]:
    """Return the columns to read that no joined table adds. A table adds no column that it is joined on."""
    added = {
        name
        for join, table in zip(config.join, joined, strict=True)
        for name in config.columns_to_read
        if table.positions(name) and not any(same_column(name, key) for key in join.on)
    }
    return [name for name in config.columns_to_read if name not in added]


def _times(
    table: Table, named: Columns, raven: RavenColumns | None, is_track: bool, files: Sequence[str]
) -> list[Span | None] | None:
    if named.start and not named.end:  # frames of videos
        refuse_ambiguous_commas(table, named.start, table.column(named.start))
        return moments(table, named.start)
    if raven and (not named.start or same_column(named.end, raven.end)):
        return selection_spans(table, raven, files)
    if is_track:
        return spans(table, *HEADER[:2])
    if not (named.start and named.end):
        return None
    for column in (named.start, named.end):
        refuse_ambiguous_commas(table, column, table.column(column))
    return spans(table, named.start, named.end)


def _without_remarks(table: Table, deciding: Sequence[str], names_file: Sequence[str]) -> tuple[Table, list[TableRow]]:
    """Return the table without its totals, rows of units and footnotes, and those rows."""
    file = table.positions(names_file[0])[0] if names_file else None
    telling = [at for name in deciding for at in table.positions(name) if at != file]
    first_cells = [next((at, cell) for at, cell in enumerate(row.cells) if cell) for row in table.rows]
    uses = Counter(first_cells)
    rows, remarks = [], []
    for row, first in zip(table.rows, first_cells, strict=True):
        # Outside the file column the word may be a value, but then it repeats, or stands beside other words.
        is_total = _TOTAL.fullmatch(first[1]) and (first[0] == file or (uses[first] == 1 and _is_sums(row)))
        # Where the paths give the label and the animal, a row need only name a file.
        says_something = any(row.cells[at] for at in telling) if telling else file is None or row.cells[file]
        if (file is not None and medium_of(row.cells[file])) or (says_something and not is_total):
            rows.append(row)
        else:
            remarks.append(row)
    return replace(table, rows=rows), remarks


def _is_sums(row: TableRow) -> bool:
    _, *rest = filter(None, row.cells)
    return all(re.search("[0-9]", cell) for cell in rest)
