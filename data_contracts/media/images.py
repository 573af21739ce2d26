"""Decoding and encoding pictures."""

import io

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from data_contracts.errors import MediaError
from data_contracts.files import sha256

MAX_PIXELS = 50_000_000
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP")
# Anything else in a file may turn the picture, or tell where and by whom it was taken.
_HARMLESS_METADATA = {"jfif", "jfif_version", "jfif_unit", "jfif_density", "dpi", "progressive", "progression"}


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
    """A JPEG or PNG file that shows `image`, the decoded `data`, with no metadata: `data` itself if it will do."""
    with Image.open(io.BytesIO(data), formats=_FORMATS) as stored:
        is_bare = stored.mode in ("RGB", "L") and _HARMLESS_METADATA.issuperset(stored.info)
        if is_bare and stored.format in ("JPEG", "PNG"):
            return data
        if stored.format in ("JPEG", "MPO"):
            return encode_jpeg(image, quality=95)
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()


def image_fingerprint(image: Image.Image) -> str:
    """Equal for equal pixels, whatever the file's format or metadata."""
    return sha256(f"{image.width}x{image.height}:".encode() + image.tobytes())
