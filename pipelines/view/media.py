"""The page's clips and pictures. Each is held once, and they are added until a budget is spent."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from data_contracts.errors import MediaError
from data_contracts.media.images import decode_image
from data_contracts.support.page import clip_url, picture_url, script_json

Read = Callable[[str], bytes | None]
"""Gives an item's file in a media column."""

NO_ROOM = "Its media is left out, to keep this page small."
_LONGEST_SIDE = 640
# One long clip may not take the room of all the others.
_LONGEST_CLIP_BYTES = 6_000_000


@dataclass
class MediaPool:
    limit: int = 0
    """Bytes that the pool may grow to. It is raised for each part of the page in turn."""
    spent: int = 0
    entries: list[dict[str, str]] = field(default_factory=list)
    """Data URLs under `audio` and `image`, and under `note` why one is missing."""
    _positions: dict[Hashable, int] = field(default_factory=dict)
    _full_at: int = -1

    @property
    def is_full(self) -> bool:
        """After one item has not fitted, no more are read: going on would favour the short ones."""
        return self._full_at == self.limit

    def add(self, key: Hashable, read: Read) -> int | str:
        """The position of an item's media, or why it has none."""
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


def _compact(read: Read) -> dict[str, str]:
    entry = {}
    if picture := read("image") or read("spectrogram"):
        entry["image"] = picture_url(decode_image(picture), _LONGEST_SIDE)
    if wav := read("audio"):
        url = clip_url(wav)
        entry |= {"audio": url} if len(url) <= _LONGEST_CLIP_BYTES else {"note": "The clip is too long for this page."}
    return entry
