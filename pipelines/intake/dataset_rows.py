"""Holds the rows of a user's dataset, whether they came from tables or from the files' paths."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePath

from data_contracts.tables.table import Table, TableRow
from pipelines.intake.media_folder import MediaFolder

Span = tuple[float, float]
"""Holds the start and the end of a call in its recording, in seconds."""


@dataclass(frozen=True, slots=True)
class DatasetRow(TableRow):
    """Holds the cells of the columns that are read. `number` is 0 for a row that is read from a path."""

    file_names: tuple[str, ...] | None = None
    """Lists the names that the row gives its file. It is empty if the table is named after the recording."""
    path: str | None = None
    """Is the file's path in the media folder, once it has been found."""
    span: Span | None = None
    channel: int | None = None
    hours_or_minutes: str | None = None
    """Is the end time as written, if it may be minutes and seconds that a spreadsheet took for hours and minutes."""
    selection: str = ""
    """Is the row's selection number in Raven."""
    is_frame: bool = False
    is_used: bool = True
    """Is false for a row that `where` leaves out, and for a row of a joined table. It still links its groups."""

    @property
    def is_point(self) -> bool:
        return self.span is not None and self.span[0] == self.span[1] and not self.is_frame


@dataclass
class GatheredRows:
    where: str
    header: list[str]
    from_paths: dict[str, str]
    """Maps each column that is read from the files' paths to its field in the pattern."""
    rows: list[DatasetRow] = field(default_factory=list)
    file_columns: set[str] = field(default_factory=set)
    cuts_calls: bool = False
    """Is true if rows are parts of recordings, chosen by time or by channel, or are frames of videos."""
    media: MediaFolder | None = None
    unmatched: list[str] = field(default_factory=list)
    """Lists the files that the pattern does not fit, in a dataset that has no table."""
    supplied: dict[str, set[str]] = field(default_factory=dict)
    """Maps each table to the columns that it has, which no joined table overwrites."""
    joined_rows: dict[str, dict[int, TableRow]] = field(default_factory=dict)
    """Maps a joined column, and the position of a row, to the row that the cell was copied from."""
    warnings: list[str] = field(default_factory=list)
    limits: list[str] = field(default_factory=list)

    @property
    def table(self) -> Table:
        return Table(self.where, self.header, [*self.rows])

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.header)}

    def column(self, name: str) -> list[str]:
        position = self.positions[name]
        return [row.cells[position] for row in self.rows]

    def key(self, at: int, columns: Sequence[str]) -> list[str]:
        return [self.rows[at].cells[self.positions[name]] for name in columns]

    def table_of(self, column: str) -> Table:
        """Return the rows in which a column's cells stand, so that a message names the joined table's line."""
        joined = self.joined_rows.get(column, {})
        rows = [joined.get(at, row) for at, row in enumerate(self.rows)]
        return Table(next(iter(joined.values())).where if joined else self.where, self.header, rows)

    @cached_property
    def table_names(self) -> dict[str, str]:
        """Map each table's path to its file name, or to the whole path if two tables have that name."""
        names = {
            where: PurePath(where).name for where in {row.where for row in self.rows if row.number and row.is_used}
        }
        uses = Counter(names.values())
        return {where: name if uses[name] == 1 else where for where, name in names.items()}

    def short_place(self, row: DatasetRow) -> str:
        """Say where a row is. Keep this out of the release, as a table may be named after its annotator."""
        inside = f"selection {row.selection}" if row.selection else f"line {row.number}"
        return f"{inside} of {self.table_names[row.where]}"
