"""Defines what a source's parser yields."""

from dataclasses import dataclass

from data_contracts.contract import Value
from pipelines.core.member import Member


@dataclass(frozen=True, slots=True)
class Record:
    """Describes one labelled item of a source, before its media is read."""

    source_path: str
    groups: tuple[str, ...]
    """These name the animal or the place. Records that share any of these stay together."""
    values: dict[str, Value]
    media: Member | None = None
    spectrogram: Member | None = None
    """This is the authors' picture of the sound."""
    span: tuple[float, float] | None = None
    """A call inside a longer recording starts and ends at these seconds. A video's frame has its time twice."""
    channel: int | None = None
    """The call is in this channel, counted from 1. By default all are mixed."""
    side: str | None = None
    """The source may fix a record to train, test or an extra split. Otherwise the solver decides."""
    key: str = ""
    """This tells a table's row from the others. Its id comes from this, so it must leave the label out."""
