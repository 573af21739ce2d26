"""A sound file with a corrected header, without a copy of its samples."""

import io
import mmap
from dataclasses import dataclass
from typing import TYPE_CHECKING

from data_contracts.media.findings import Finding

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

Content = bytes | mmap.mmap

JOINED = "it holds several files joined end to end: save them apart, or join them in a sound editor"


@dataclass(frozen=True)
class Repair:
    """Read `head`, and then the file from `start` to `end`."""

    head: bytes
    start: int
    end: int
    finding: Finding | None = None
    """None if the header was right, or stated no length."""


class RepairedFile(io.RawIOBase):
    def __init__(self, data: Content, repair: Repair) -> None:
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
