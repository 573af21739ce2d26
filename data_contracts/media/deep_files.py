"""Reads TIFF and PNG files of more than 8 bits a channel, of which Pillow would keep only 8."""

import io
import logging

import imagecodecs
import numpy as np
import tifffile
from PIL import Image

from data_contracts.errors import MediaError
from data_contracts.media.deep_images import DeepImage, from_samples

_GREY = (tifffile.PHOTOMETRIC.MINISBLACK, tifffile.PHOTOMETRIC.MINISWHITE)
_ALPHA = (tifffile.EXTRASAMPLE.ASSOCALPHA, tifffile.EXTRASAMPLE.UNASSALPHA)

# They log what they find wrong without the file's name. Our own message has it.
for library in ("tifffile", "imagecodecs"):
    logging.getLogger(library).addHandler(logging.NullHandler())


def read_deep_png(data: bytes) -> DeepImage | Image.Image:
    samples = np.atleast_3d(imagecodecs.png_decode(data))
    return from_samples(samples, has_alpha=samples.shape[2] in (2, 4))


def read_deep_tiff(data: bytes, max_pixels: int) -> tuple[DeepImage | Image.Image, int] | None:
    """Return the first page that is not a preview, and its EXIF orientation. Return None if Pillow can read it."""
    with tifffile.TiffFile(io.BytesIO(data)) as file:
        page = next((page for page in file.pages if not (page.keyframe and page.keyframe.is_reduced)), None)
        if not isinstance(page, tifffile.TiffPage) or np.max(page.bitspersample) <= 8:
            return None
        if page.photometric not in (*_GREY, tifffile.PHOTOMETRIC.RGB):
            return None
        has_alpha = any(sample in _ALPHA for sample in page.extrasamples[-1:])
        if page.samplesperpixel - has_alpha > (1 if page.photometric in _GREY else 4) or page.imagedepth > 1:
            raise MediaError("it has several bands, and is neither grey nor colour: save the band to use")
        if page.imagewidth * page.imagelength > max_pixels:
            raise MediaError(f"it has more than {max_pixels:,} pixels")
        samples = page.asarray(maxworkers=1)
        samples = np.atleast_3d(np.moveaxis(samples, 0, -1) if page.axes == "SYX" else samples)
        no_data = float(page.nodata) if "GDAL_NODATA" in page.tags else None
        return from_samples(samples, has_alpha, no_data), int(page.tags.valueof("Orientation", 1))
