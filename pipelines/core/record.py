"""What a source's parser yields."""

from dataclasses import dataclass

from data_contracts.contract import Value
from pipelines.core.member import Member


@dataclass(frozen=True, slots=True)
class Record:
    """One labelled item of a source, before its media is read."""

    source_path: str
    groups: tuple[str, ...]
    """Who or where it is from. Records that share any of these stay together."""
    values: dict[str, Value]
    media: Member | None = None
    spectrogram: Member | None = None
    """The source's own picture of the sound."""
    span: tuple[float, float] | None = None
    """Start and end in seconds, for a call inside a longer recording."""
    channel: int | None = None
    """The channel that holds the call, counted from 1. By default all are mixed."""
    side: str | None = None
    """Set where the source fixes it; otherwise the solver decides."""
    key: str = ""
    """What tells a table row from the others. Its id comes from this, so it must leave the label out."""
