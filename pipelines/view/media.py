"""Collects the page's clips and pictures, each of them once, until they fill their share of the page."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from data_contracts.errors import MediaError
from data_contracts.media.images import decode_image
from data_contracts.support.page import clip_url, picture_url, script_json

ReadColumn = Callable[[str], bytes | None]
"""Returns an item's file in the given media column."""

NO_ROOM = "Its media is left out, to keep this page small."
_LONGEST_SIDE = 640
# One long clip may not take the room of all the others.
_LONGEST_CLIP_BYTES = 6_000_000


@dataclass
class MediaPool:
    limit: int = 0
    """Is the size in bytes that the pool may grow to. It is raised for each part of the page in turn."""
    spent: int = 0
    entries: list[dict[str, str]] = field(default_factory=list)
    """Holds each item's data URLs under `audio` and `image`, and under `note` the reason if one is missing."""
    _positions: dict[Hashable, int] = field(default_factory=dict)
    _full_at: int = -1

    @property
    def is_full(self) -> bool:
        """Return whether an item has failed to fit. No more are tried then, as that would favour short clips."""
        return self._full_at == self.limit

    def add(self, key: Hashable, read: ReadColumn) -> int | str:
        """Add an item's media, and return its position in the pool, or a sentence on why it was left out."""
        if key in self._positions:
            return self._positions[key]
        if self.is_full:
            return NO_ROOM
        try:
            entry = _compact(read)
        except MediaError:
            return "Its media cannot be decoded."
        if self.spent + (size := len(script_json(entry)) + 1) > self.limit:
            self._full_at = self.limit
            return NO_ROOM
        self.spent += size
        self._positions[key] = len(self.entries)
        self.entries.append(entry)
        return self._positions[key]


def _compact(read: ReadColumn) -> dict[str, str]:
    entry = {}
    if picture := read("image") or read("spectrogram"):
        entry["image"] = picture_url(decode_image(picture), _LONGEST_SIDE)
    if wav := read("audio"):
        url = clip_url(wav)
        entry |= {"audio": url} if len(url) <= _LONGEST_CLIP_BYTES else {"note": "The clip is too long for this page."}
    return entry
