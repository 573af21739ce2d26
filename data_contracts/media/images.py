"""Decodes and encodes pictures."""

import io
import struct
import warnings
from contextlib import suppress

import numpy as np
from PIL import Image, ImageFile, ImageSequence, UnidentifiedImageError

from data_contracts.errors import MediaError
from data_contracts.media.deep_images import DeepImage
from data_contracts.media.image_metadata import holds_only_its_rows, without_metadata
from data_contracts.support.files import sha256

MAX_PIXELS = 50_000_000
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP")
_ORIENTATION, _SUBFILE_TYPE = 0x0112, 254
_PNG_BIT_DEPTH = 24
# For each EXIF orientation: whether to swap rows and columns, and then the step along each.
_TURNS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}
_TIFF_MARKS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
# The libraries' parsers raise all of these on a damaged file.
_DECODING_ERRORS = (
    *(OSError, ValueError, SyntaxError, TypeError, LookupError, EOFError, ArithmeticError, RuntimeError),
    struct.error,
)


def decode_image(data: bytes) -> Image.Image:
    """Return the picture upright in 8-bit RGB, over white. A deeper picture is scaled by its range of values."""
    image = read_image(data)
    return image.shown(image.own_scale()) if isinstance(image, DeepImage) else image


def read_image(data: bytes) -> Image.Image | DeepImage:
    """Decode like `decode_image`, but return a picture of more than 8 bits unscaled."""
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of damaged metadata
            try:
                return _read(data)
            except _DECODING_ERRORS:
                if (bare := without_metadata(data)) is None:
                    raise
                return _read(bare)
    except UnidentifiedImageError as error:
        raise MediaError(f"it is not a picture in one of the formats {', '.join(_FORMATS)}") from error
    except (*_DECODING_ERRORS, Image.DecompressionBombError) as error:
        raise MediaError(f"it cannot be decoded as a picture: {error}") from error


def encode_jpeg(image: Image.Image, quality: int = 90) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def encode_png(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()


def storable_image(data: bytes, image: Image.Image) -> bytes:
    """Return a JPEG or PNG file of `image`, the decoded `data`. Keep the original's pixel data where possible.

    Metadata and previews are removed: they may hold the label or the location, or show what was cropped away.
    """
    is_jpeg = data.startswith(b"\xff\xd8")
    with suppress(*_DECODING_ERRORS), warnings.catch_warnings(action="ignore", category=UserWarning):
        if bare := without_metadata(data):
            with Image.open(io.BytesIO(data), formats=_FORMATS) as stored:
                is_plain = stored.mode in ("RGB", "L") and not stored.has_transparency_data
                if is_plain and _orientation(stored) not in _TURNS and (is_jpeg or holds_only_its_rows(bare)):
                    return bare
    return encode_jpeg(image, quality=95) if is_jpeg else encode_png(image)


def image_fingerprint(image: Image.Image) -> str:
    """Return a hash of the pixels, which does not depend on the file's format or metadata."""
    return sha256(f"{image.width}x{image.height}:".encode() + image.tobytes())


def _read(data: bytes) -> Image.Image | DeepImage:
    # A release holds only 8-bit JPEG and PNG, and so never needs the libraries for deep pictures.
    if data.startswith(_TIFF_MARKS):
        from data_contracts.media.deep_files import read_deep_tiff

        if deep := read_deep_tiff(data, MAX_PIXELS):
            return _upright(*deep)
    with Image.open(io.BytesIO(data), formats=_FORMATS) as stored:
        _skip_previews(stored)
        if stored.width * stored.height > MAX_PIXELS:
            raise MediaError(f"it has more than {MAX_PIXELS:,} pixels")
        if stored.format == "PNG" and data[_PNG_BIT_DEPTH] == 16:
            from data_contracts.media.deep_files import read_deep_png

            return _upright(read_deep_png(data), _orientation(stored))
        image = _in_rgb(stored)
        # Pillow turns a TIFF as it loads it.
        return image if stored.format == "TIFF" else _upright(image, _orientation(stored))


def _in_rgb(image: Image.Image) -> Image.Image:
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert("RGB")
    image.info.clear()
    return image


def _upright(image: Image.Image | DeepImage, orientation: int) -> Image.Image | DeepImage:
    if (turn := _TURNS.get(orientation)) is None:
        return image
    swaps, row_step, column_step = turn
    pixels = image.values if isinstance(image, DeepImage) else np.asarray(image)
    pixels = (pixels.swapaxes(0, 1) if swaps else pixels)[::row_step, ::column_step]
    return DeepImage(pixels) if isinstance(image, DeepImage) else Image.fromarray(pixels)


def _skip_previews(stored: ImageFile.ImageFile) -> None:
    """Move to the first page of a TIFF file that is not marked as a reduced copy."""
    if stored.format == "TIFF":
        for page in ImageSequence.Iterator(stored):
            if page.getexif().get(_SUBFILE_TYPE) not in (1, 3):
                return
        raise MediaError("it shows only a preview, as a camera's raw file does: export the picture itself")


def _orientation(stored: Image.Image) -> int:
    """Return the EXIF orientation. `ImageOps.exif_transpose` would fail on any damaged entry, related or not."""
    with suppress(*_DECODING_ERRORS):
        value = stored.getexif().get(_ORIENTATION, 1)
        return int(value[0] if isinstance(value, tuple | bytes) else value)
    return 1
