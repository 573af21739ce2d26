"""Checks and corrects the size that the header of a WAV, AIFF or similar file states for its samples."""

import re
from dataclasses import dataclass
from typing import Literal

from data_contracts.errors import MediaError
from data_contracts.media.containers.repair import JOINED, FileBytes, Repair, end_before_tags, id3_size
from data_contracts.media.findings import Finding

# Writers miscount by the size of their own header.
_SLACK_BYTES = 64
_METADATA_BYTES = 2**20
_NAME = re.compile(rb"(?=[A-Za-z_][\w ]{3})")
_USUAL_METADATA = (b"LIST", b"id3 ", b"ID3 ", b"iXML", b"bext", b"guan", b"JUNK")


@dataclass(frozen=True)
class _Layout:
    """Describes how a format writes its chunks, each of which is a name, a size and a body."""

    order: Literal["little", "big"]
    first_chunk: int = 12
    samples_name: bytes = b"data"
    name_bytes: int = 4
    size_bytes: int = 4
    alignment: int = 2
    size_counts_header: bool = False

    def body(self, data: FileBytes, chunk: int) -> tuple[int, int]:
        start = chunk + self.name_bytes + self.size_bytes
        size = int.from_bytes(data[chunk + self.name_bytes : start], self.order)
        return start, max(start, (chunk if self.size_counts_header else start) + size)

    def after(self, data: FileBytes, chunk: int) -> int:
        end = self.body(data, chunk)[1]
        return end + (chunk - end) % self.alignment


@dataclass(frozen=True)
class _Size:
    """Locates a header field that counts the bytes from `origin` to the end of the samples."""

    position: int
    width: int
    origin: int


_LAYOUTS = {
    b"RIFF": _Layout("little"),
    b"RIFX": _Layout("big"),
    b"RF64": _Layout("little"),
    b"riff": _Layout("little", 40, name_bytes=16, size_bytes=8, alignment=8, size_counts_header=True),  # Wave64
    b"FORM": _Layout("big", samples_name=b"SSND"),
    b"caff": _Layout("big", 8, size_bytes=8, alignment=1),
    b".snd": _Layout("big"),
}


def is_chunked_sound(data: FileBytes, base: int) -> bool:
    """Return whether the container at `base` is WAV, AIFF or the like, and not an AVI video, which begins alike."""
    return data[base : base + 4] in _LAYOUTS and data[base + 8 : base + 12] != b"AVI "


def repair_chunks(data: FileBytes, base: int) -> Repair | None:
    """Return a corrected header for the container that starts at `base`, or None if its header is right."""
    magic = data[base : base + 4]
    layout = _LAYOUTS[magic]
    if (found := _find_samples(data, base, layout)) is None:
        return None
    start, size = found
    stated = int.from_bytes(data[size.position : size.position + size.width], layout.order)
    stated_end, file_end = max(start, size.origin + stated), max(start, end_before_tags(data))
    if stated_end <= len(data) and _is_end_of_samples(data, stated_end, file_end, magic, layout):
        return None

    end = _start_of_metadata(data, start, file_end, layout)
    if end - size.origin >= 256**size.width:
        raise MediaError("it is larger than the 4 GiB that its header can state: save it as RF64 or FLAC")
    head = bytearray(data[:start])
    head[size.position : size.position + size.width] = (end - size.origin).to_bytes(size.width, layout.order)
    if magic in (b"RIFF", b"RIFX", b"FORM"):
        head[base + 4 : base + 8] = min(file_end - base - 8, 2**32 - 1).to_bytes(4, layout.order)
    # A program that writes to a pipe cannot know the length, and states about the largest.
    is_unstated = stated == 256**size.width - 1 or 0x7F000000 <= stated <= 0x80000000
    finding = Finding.HOLDS_MORE if end > stated_end else Finding.HOLDS_LESS
    is_near = abs(end - stated_end) <= _SLACK_BYTES
    return Repair(bytes(head[base:]), start, file_end, None if is_unstated or is_near else finding)


def _find_samples(data: FileBytes, base: int, layout: _Layout) -> tuple[int, _Size] | None:
    """Return where the samples start, and the header field that gives their size."""
    if data[base : base + 4] == b".snd":
        start = base + int.from_bytes(data[base + 4 : base + 8], "big")
        return (start, _Size(base + 8, 4, start)) if base + 24 <= start <= len(data) else None
    chunk = base + layout.first_chunk
    while (start := layout.body(data, chunk)[0]) <= len(data) and _NAME.match(data[chunk : chunk + 4]):
        if data[chunk : chunk + 4] != layout.samples_name:
            chunk = layout.after(data, chunk)
        elif data[base : base + 4] == b"RF64" and data[base + 12 : base + 16] == b"ds64":
            return start, _Size(base + 28, 8, start)
        else:
            origin = chunk if layout.size_counts_header else start
            return start, _Size(chunk + layout.name_bytes, layout.size_bytes, origin)
    return None


def _is_end_of_samples(data: FileBytes, position: int, file_end: int, magic: bytes, layout: _Layout) -> bool:
    """Return whether nothing but metadata and padding follows the position."""
    if file_end - position <= _SLACK_BYTES:
        return True
    # Some writers leave out the padding between chunks.
    for chunk in {position, position + -position % layout.alignment}:
        name = data[chunk : chunk + 4]
        if name == magic:
            raise MediaError(JOINED)
        if name in _USUAL_METADATA or (name[:3] == b"ID3" and chunk + id3_size(data, chunk) <= len(data)):
            return True
        if (end := _end_of_chunks(data, chunk, file_end, layout)) > chunk:
            if data[end : end + 4] == magic:
                raise MediaError(JOINED)
            if file_end - end <= _METADATA_BYTES:
                return True
    return file_end - position <= _METADATA_BYTES and not any(data[position:file_end])


def _end_of_chunks(data: FileBytes, chunk: int, file_end: int, layout: _Layout) -> int:
    """Return the position at which the whole chunks that start at `chunk` end."""
    while (name := data[chunk : chunk + 4]) not in _LAYOUTS and _NAME.match(name):
        if layout.body(data, chunk)[1] > file_end:
            break
        chunk = layout.after(data, chunk)
    return chunk


def _start_of_metadata(data: FileBytes, start: int, file_end: int, layout: _Layout) -> int:
    """Return the first position from which chunks lead exactly to the file's end, as samples hardly do by chance."""
    first = max(start, file_end - _METADATA_BYTES)
    for name in _NAME.finditer(data[first:file_end]):
        if _end_of_chunks(data, first + name.start(), file_end, layout) >= file_end:
            return first + name.start()
    return file_end
