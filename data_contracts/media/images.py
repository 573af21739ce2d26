"""Decoding and encoding pictures."""

import io

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from data_contracts.errors import MediaError
from data_contracts.support.files import sha256

MAX_PIXELS = 50_000_000
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP")
_ORIENTATION = 0x0112


def decode_image(data: bytes) -> Image.Image:
    """The picture upright, in 8-bit RGB, with any transparency over white."""
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as stored:
            if stored.width * stored.height > MAX_PIXELS:
                raise MediaError(f"it has more than {MAX_PIXELS:,} pixels")
            image = ImageOps.exif_transpose(stored)
    except UnidentifiedImageError as error:
        raise MediaError(f"it is not a picture in one of the formats {', '.join(_FORMATS)}") from error
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise MediaError(f"it cannot be decoded as a picture: {error}") from error
    if image.mode.startswith("I"):
        # A plain conversion would clip 16-bit greys to white.
        image = Image.fromarray(np.rint(np.clip(np.asarray(image), 0, 65535) / 257).astype(np.uint8))
    elif image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert("RGB")
    image.info.clear()
    return image


def encode_jpeg(image: Image.Image, quality: int = 90) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def storable_image(data: bytes, image: Image.Image) -> bytes:
    """A JPEG or PNG file that shows `image`, the decoded `data`, with the original's pixels where they will do.

    Metadata goes: it may hold the label, or tell where and by whom the picture was taken.
    """
    with Image.open(io.BytesIO(data), formats=_FORMATS) as stored:
        is_upright = stored.getexif().get(_ORIENTATION, 1) == 1
        is_plain = is_upright and stored.mode in ("RGB", "L") and not stored.has_transparency_data
        if is_plain and stored.format == "PNG":
            return _png_without_metadata(data)
        if is_plain and stored.format == "JPEG":
            return _jpeg_without_metadata(data) or encode_jpeg(image, quality=95)
        if stored.format in ("JPEG", "MPO"):
            return encode_jpeg(image, quality=95)
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()


def image_fingerprint(image: Image.Image) -> str:
    """Equal for equal pixels, whatever the file's format or metadata."""
    return sha256(f"{image.width}x{image.height}:".encode() + image.tobytes())


def _png_without_metadata(data: bytes) -> bytes:
    kept, position = [data[:8]], 8
    while position < len(data):
        end = position + 12 + int.from_bytes(data[position : position + 4], "big")
        if data[position + 4 : position + 8] in (b"IHDR", b"IDAT", b"IEND"):
            kept.append(data[position:end])
        position = end
    return b"".join(kept)


def _jpeg_without_metadata(data: bytes) -> bytes | None:
    """None if the segments before the scan are not laid out as usual."""
    kept, position = [data[:2]], 2
    while data[position : position + 2] != b"\xff\xda":
        if position + 4 > len(data) or data[position] != 0xFF or data[position + 1] == 0xFF:
            return None
        marker, end = data[position + 1], position + 2 + int.from_bytes(data[position + 2 : position + 4], "big")
        # Comments and application segments, except JFIF's and Adobe's, which say how to read the colours.
        if marker in (0xE0, 0xEE) or not (0xE0 <= marker <= 0xEF or marker == 0xFE):
            kept.append(data[position:end])
        position = end
    end = data.find(b"\xff\xd9", position)
    return b"".join(kept) + data[position : end + 2] if end > 0 else None
