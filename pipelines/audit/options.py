"""Holds the flags of `audit`. What they leave open is guessed, and the report says so."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Options:
    groups: Sequence[str] = ()
    label: str | None = None
    split_column: str | None = None
    file_column: str | None = None
    media: Path | None = None
    pattern: str | None = None
    configuration: str | None = None
