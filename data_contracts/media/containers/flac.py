"""The true length of a FLAC file, from the number of its last frame (RFC 9639)."""

from collections.abc import Iterator
from dataclasses import dataclass

from data_contracts.errors import MediaError
from data_contracts.media.containers.repair import JOINED, Content, Repair
from data_contracts.media.containers.tags import end_before_tags
from data_contracts.media.findings import Finding

_TOTAL_MASK = 2**36 - 1
_BLOCK_SIZES = (0, 192, 576, 1152, 2304, 4608, 0, 0, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768)


@dataclass(frozen=True)
class _Frame:
    position: int
    start: int
    stop: int
    """`start` and `stop` count samples."""


def repair_flac(data: Content, base: int) -> Repair | None:
    if data.find(b"fLaC\0\0\0\x22", base + 4) > 0 or data.find(b"fLaC\x80\0\0\x22", base + 4) > 0:
        raise MediaError(JOINED)
    field = int.from_bytes(data[base + 18 : base + 26], "big")
    stated, end = field & _TOTAL_MASK, end_before_tags(data)
    last = _last_frame(data, base, end, stated)
    if last is None or last.stop == stated:
        return None
    is_whole = _crc(data[last.position : end], 16, 0x8005) == 0
    held, end = (last.stop, end) if is_whole else (last.start, last.position)
    if not held:
        raise MediaError("it holds no samples")
    head = data[base : base + 18] + (field - stated + (held & _TOTAL_MASK)).to_bytes(8, "big")
    finding = Finding.HOLDS_MORE if held > stated else Finding.HOLDS_LESS
    # 0 stands for an unknown length.
    return Repair(head, base + 26, end, finding if stated not in (0, held) else None)


def _last_frame(data: Content, base: int, end: int, stated: int) -> _Frame | None:
    """Other bytes may look like a frame by chance, but hardly like one that follows on from the frame before."""
    later = None
    for frame in _frames_backwards(data, base, end):
        if later and later.start == frame.stop:
            return later
        if frame.stop == stated:
            return frame
        later = frame
    return later if later and later.start == 0 else None


def _frames_backwards(data: Content, base: int, end: int) -> Iterator[_Frame]:
    first, is_last_block = base + 4, False
    while not is_last_block and first < end:
        is_last_block = data[first] >= 0x80
        first += 4 + int.from_bytes(data[first + 1 : first + 4], "big")
    sync = data[first : first + 2]
    if sync not in (b"\xff\xf8", b"\xff\xf9"):
        return
    # Frames are numbered one by one if all have one size, and else by their first sample.
    unit = int.from_bytes(data[base + 10 : base + 12], "big") if sync == b"\xff\xf8" else 1
    while (end := data.rfind(sync, first, end)) >= 0:
        if frame := _read_frame(data[end : end + 16].ljust(16, b"\0"), end, unit):
            yield frame


def _read_frame(header: bytes, position: int, unit: int) -> _Frame | None:
    # The number is coded as in UTF-8: the leading ones of its first byte count its bytes.
    ones = 8 - (header[4] ^ 0xFF).bit_length()
    if ones in (1, 8):
        return None
    number, at = header[4] & 0x7F >> ones, 4 + max(1, ones)
    for byte in header[5:at]:
        number = number << 6 | byte & 0x3F
    size_code, rate_code = divmod(header[2], 16)
    size_bytes, rate_bytes = {6: 1, 7: 2}.get(size_code, 0), {12: 1, 13: 2, 14: 2}.get(rate_code, 0)
    size = _BLOCK_SIZES[size_code] or int.from_bytes(header[at : at + size_bytes], "big") + 1
    if not size_code or _crc(header[: at + size_bytes + rate_bytes + 1], 8, 0x07):
        return None
    return _Frame(position, number * unit, number * unit + size)


def _crc(data: bytes, bits: int, polynomial: int) -> int:
    """0 for bytes that end in their own checksum."""
    remainder = 0
    for byte in data:
        remainder ^= byte << bits - 8
        for _ in range(8):
            remainder <<= 1
            if remainder >> bits:
                remainder ^= 1 << bits | polynomial
    return remainder
