"""Strips JPEG and PNG files of everything that is not needed to show the picture."""

import re
import struct
import zlib
from collections.abc import Iterator

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")

_APP0, _ADOBE, _SCAN, _END = 0xE0, 0xEE, 0xDA, 0xD9
# Frame headers, coding tables, scans, quantization tables, the number of lines and the restart interval
_JPEG_SEGMENTS = {*range(0xC0, 0xD0), _SCAN, 0xDB, 0xDC, 0xDD}
# In a scan, 0xFF is followed by 0 or a restart marker. Between segments, it may repeat as filler.
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
_BARE_JFIF = b"\xff\xe0\0\x10JFIF\0\1\1\0\0\1\0\1\0\0"


def without_metadata(data: bytes) -> bytes | None:
    """Return the stripped file, or None if it is in another format or is a JPEG file with no end."""
    if data.startswith(_PNG_SIGNATURE):
        return _PNG_SIGNATURE + b"".join(chunk for name, chunk in _png_chunks(data) if name in _PNG_CHUNKS)
    return _bare_jpeg(data) if data.startswith(b"\xff\xd8") else None


def holds_only_its_rows(png: bytes) -> bool:
    """Return whether an 8-bit grey or RGB PNG file has no hidden rows, such as a crop can leave behind."""
    width, height, depth, colour, interlace = struct.unpack_from(">IIBBxxB", png, 16)
    size = height * (1 + width * (3 if colour else 1))
    stream = zlib.decompressobj()
    try:
        rows = stream.decompress(b"".join(chunk[8:-4] for name, chunk in _png_chunks(png) if name == b"IDAT"), size + 1)
    except zlib.error:
        return False
    is_usual = depth == 8 and not interlace and not any(name == b"PLTE" for name, _ in _png_chunks(png))
    return is_usual and len(rows) == size and stream.eof and not stream.unused_data


def _png_chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    position = len(_PNG_SIGNATURE)
    while position < len(data) and (name := data[position + 4 : position + 8]) != b"IEND":
        end = position + 12 + int.from_bytes(data[position : position + 4], "big")
        yield name, data[position:end]
        position = end
    yield b"IEND", b"\0\0\0\0IEND\xae\x42\x60\x82"


def _bare_jpeg(data: bytes) -> bytes | None:
    kept, position, in_scan = [data[:2]], 2, False
    while found := _MARKER.search(data, position):
        start, marker = found.start(), found[0][1]
        if in_scan:
            kept.append(data[position:start])
        if marker == _END:
            return b"".join(kept) + found[0]
        position = start + 2 + int.from_bytes(data[start + 2 : start + 4], "big")
        body = data[start + 4 : position]
        # JFIF's and Adobe's segments say how to read the colours. The first may also hold a thumbnail.
        if marker == _APP0 and body.startswith(b"JFIF\0"):
            kept.append(_BARE_JFIF)
        elif marker == _ADOBE and body.startswith(b"Adobe") and len(body) >= 12:
            kept.append(b"\xff\xee\0\x0eAdobe\0\x64\0\0\0\0" + body[11:12])
        elif marker in _JPEG_SEGMENTS:
            kept.append(data[start:position])
        in_scan = marker == _SCAN
    return None
