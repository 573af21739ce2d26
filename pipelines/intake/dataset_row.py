"""A row of the user's, from whichever table or path it came."""

from dataclasses import dataclass

from data_contracts.tables.table import TableRow


@dataclass(frozen=True, slots=True)
class DatasetRow(TableRow):
    """Its cells are those of the columns that the release keeps. Its number is 0 if it is a path and no line."""

    file_names: tuple[str, ...] | None = None
    """What the row calls its file, the likeliest first. Empty where the table is named after the recording."""
    path: str | None = None
    """That file in the media folder, once it is found."""
    span: tuple[float, float] | None = None
    channel: int | None = None
    hours_or_minutes: str | None = None
    """The end as it is written, if a spreadsheet may have made it of minutes and seconds."""
    selection: str = ""
    """Its number in Raven."""

    @property
    def is_point(self) -> bool:
        return self.span is not None and self.span[0] == self.span[1]
