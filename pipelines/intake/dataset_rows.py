"""Holds the rows of a user's dataset, whether they came from tables or from the files' paths."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePath

from data_contracts.tables.table import Table, TableRow
from pipelines.intake.media_folder import MediaFolder

Span = tuple[float, float]
"""Holds the start and the end of a call in its recording, in seconds."""


@dataclass(frozen=True, slots=True)
class DatasetRow(TableRow):
    """Holds the cells of the columns that the release keeps. `number` is 0 for a row that is read from a path."""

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

    @property
    def is_point(self) -> bool:
        return self.span is not None and self.span[0] == self.span[1]


@dataclass
class GatheredRows:
    where: str
    header: list[str]
    from_paths: dict[str, str]
    """Maps each column that is read from the files' paths to its field in the pattern."""
    rows: list[DatasetRow] = field(default_factory=list)
    file_columns: set[str] = field(default_factory=set)
    cuts_calls: bool = False
    """Is true if rows are parts of recordings, chosen by time or by channel."""
    media: MediaFolder | None = None
    unmatched: list[str] = field(default_factory=list)
    """Lists the files that the pattern does not fit, in a dataset that has no table."""
    warnings: list[str] = field(default_factory=list)

    @property
    def table(self) -> Table:
        return Table(self.where, self.header, [*self.rows])

    @cached_property
    def table_names(self) -> dict[str, str]:
        """Map each table's path to its file name, or to the whole path if two tables have that name."""
        names = {where: PurePath(where).name for where in {row.where for row in self.rows if row.number}}
        uses = Counter(names.values())
        return {where: name if uses[name] == 1 else where for where, name in names.items()}

    def short_place(self, row: DatasetRow) -> str:
        """Say where a row is. Keep this out of the release, as a table may be named after its annotator."""
        inside = f"selection {row.selection}" if row.selection else f"line {row.number}"
        return f"{inside} of {self.table_names[row.where]}"
