"""Presents a sound file with a corrected header, without copying it, and finds the ID3 and APE tags around it."""

import io
import mmap
from dataclasses import dataclass
from typing import TYPE_CHECKING

from data_contracts.media.findings import Finding

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

FileBytes = bytes | mmap.mmap

JOINED = "it holds several files joined end to end: save them apart, or join them in a sound editor"


@dataclass(frozen=True)
class Repair:
    """Describes a corrected file: the bytes `head`, followed by the original from `start` to `end`."""

    head: bytes
    start: int
    end: int
    finding: Finding | None = None
    """Is None if the header was nearly right, or stated no length."""


class RepairedFile(io.RawIOBase):
    def __init__(self, data: FileBytes, repair: Repair) -> None:
        self._data, self._repair, self._position = data, repair, 0

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        size = len(self._repair.head) + self._repair.end - self._repair.start
        self._position = max(0, offset + (0, self._position, size)[whence])
        return self._position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        target, repair = memoryview(buffer), self._repair
        block = repair.head[self._position : self._position + len(target)]
        start = repair.start + max(0, self._position - len(repair.head))
        block += self._data[start : min(start + len(target) - len(block), repair.end)]
        target[: len(block)] = block
        self._position += len(block)
        return len(block)


def id3_size(data: FileBytes, position: int) -> int:
    """Return the size of the ID3v2 tag at `position`, or 0 if none is there."""
    if data[position : position + 3] != b"ID3":
        return 0
    size = 0
    for byte in data[position + 6 : position + 10]:
        size = size << 7 | byte & 0x7F
    return 10 + size


def end_before_tags(data: FileBytes) -> int:
    end = len(data)
    if end > 128 and data[end - 128 : end - 125] == b"TAG":
        end -= 128
    footer = data[max(0, end - 32) : end]
    if len(footer) == 32 and footer.startswith(b"APETAGEX"):
        has_header = footer[23] >> 7
        end -= int.from_bytes(footer[12:16], "little") + 32 * has_header
    return max(0, end)
