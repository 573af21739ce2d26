"""Checks an Ogg file's pages against its stated length, which is the sample count on its last page (RFC 3533)."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

from data_contracts.errors import MediaError
from data_contracts.media.containers.repair import JOINED, FileBytes, Repair
from data_contracts.media.findings import Finding

_HEADER = struct.Struct("<4sxBqII4xB")
_CONTINUES, _FIRST, _LAST = 1, 2, 4
# Samples at 48 kHz in a frame of each Opus configuration (RFC 6716, section 3.1).
_OPUS_FRAMES = (480, 960, 1920, 2880) * 3 + (480, 960) * 2 + (120, 240, 480, 960) * 4
_OPUS_LONGEST_PACKET = 5760


@dataclass(frozen=True)
class _Page:
    flags: int
    samples: int
    """Counts the samples up to the end of this page. It is -1 if no packet ends on the page."""
    stream: int
    number: int
    segments: bytes
    body: int
    end: int


def is_vorbis_or_opus(data: FileBytes, base: int) -> bool:
    first = next(_pages(data, base), None) if data[base : base + 4] == b"OggS" else None
    return first is not None and data[first.body : first.end].startswith((b"\x01vorbis", b"OpusHead"))


def repair_ogg(data: FileBytes, base: int) -> Repair | None:
    pages = _pages(data, base)
    previous = last = first = next(pages)
    samples_before = 0
    for page in pages:
        if page.flags & _FIRST and last is not first:
            raise MediaError(JOINED)
        if page.stream != first.stream:
            continue
        # A recording of a broadcast skips pages between its headers and its sound.
        if page.number != previous.number + 1 and last.samples > 0:
            raise MediaError("some of its pages are missing")
        previous = page
        if page.samples != -1:
            samples_before, last = last.samples, page
    fewest, most = _samples_in(data, last, data[first.body : first.end])
    if not max(0, fewest) <= last.samples - samples_before <= most:
        raise MediaError("its stated length is not that of the sound in it: save it again in a sound editor")
    return None if previous.flags & _LAST else Repair(b"", base, previous.end, Finding.HOLDS_LESS)


def _pages(data: FileBytes, position: int) -> Iterator[_Page]:
    while 0 <= (position := data.find(b"OggS", position)) <= len(data) - _HEADER.size:
        _, flags, samples, stream, number, count = _HEADER.unpack_from(data, position)
        body = position + _HEADER.size + count
        segments = data[body - count : body]
        position = body + sum(segments)
        if position <= len(data):
            yield _Page(flags, samples, stream, number, segments, body, position)


def _samples_in(data: FileBytes, page: _Page, identification: bytes) -> tuple[int, int]:
    """Return the fewest and the most samples that a page can hold. Trimming and packet sizes leave it inexact."""
    starts, start, position = [], page.body, page.body
    for size in page.segments:
        position += size
        if size < 255:
            starts.append(start)
            start = position
    if identification.startswith(b"OpusHead"):
        whole = starts[page.flags & _CONTINUES :]
        samples = sum(_opus_samples(data[start : start + 2].ljust(2, b"\0")) for start in whole)
        return samples - 2 * _OPUS_LONGEST_PACKET, samples + _OPUS_LONGEST_PACKET
    if identification.startswith(b"\x01vorbis") and len(identification) >= 30:
        short, long = (2**exponent // 2 for exponent in (identification[28] & 15, identification[28] >> 4))
        return len(starts) * short - 4 * long, (len(starts) + 1) * long
    return 0, 2**63


def _opus_samples(packet: bytes) -> int:
    return _OPUS_FRAMES[packet[0] >> 3] * (1, 2, 2, packet[1] & 0x3F)[packet[0] & 3]
