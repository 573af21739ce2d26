"""Pictures of more than 8 bits a channel, such as a thermal camera's. Their values need a scale to be shown."""

import io
import sys
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile

from data_contracts.errors import MediaError
from data_contracts.support.files import sha256

Scale = tuple[float, float]
"""The values that become black and white."""

_BITS, _PLANAR, _SAMPLE_FORMAT, _NO_DATA = 258, 284, 339, 42113
_OTHER_BYTE = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}
# libtiff gives samples in the machine's byte order, which Pillow overlooks for these.
_NATIVE = {"I;16BS": "I;16NS", "I;32BS": "I;32NS", "F;32BF": "F;32NF"}
_FEWEST_LEVELS_TO_JUDGE = 16


@dataclass(frozen=True)
class DeepImage:
    values: NDArray[np.float64]
    """Rows by columns by one or three channels. NaN where a pixel has no value."""

    def own_scale(self) -> Scale:
        """From the lowest value to the highest, but for a few far beyond the rest: dead pixels, or fills like -9999."""
        levels = np.unique(self.values[np.isfinite(self.values)])
        if not len(levels):
            raise MediaError("none of its pixels is a number")
        if len(levels) >= _FEWEST_LEVELS_TO_JUDGE:
            # Of distinct values, so that a small warm animal counts and a wide fill does not.
            few = max(2, len(levels) // 200)
            low, high = levels[few], levels[-1 - few]
            reach = 3 * (high - low)
            levels = levels[(levels >= low - reach) & (levels <= high + reach)]
        return float(levels[0]), float(levels[-1])

    def shown(self, scale: Scale) -> Image.Image:
        """In 8-bit RGB, with black for a pixel that has no value."""
        low, high = scale
        shares = (self.values - low) / (high - low) if high > low else np.sign(self.values - low) + 0.5
        pixels = np.rint(np.nan_to_num(np.clip(shares, 0, 1)) * 255).astype(np.uint8)
        return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels).convert("RGB")

    def fingerprint(self) -> str:
        """Of the values, so that it lasts when other pictures change the scale."""
        return sha256(f"{self.values.shape}:".encode() + np.where(np.isnan(self.values), np.nan, self.values).tobytes())


def read_deep(stored: ImageFile.ImageFile, data: bytes) -> DeepImage | Image.Image | None:
    """Of a picture that is open and not yet loaded. None if it has 8 bits, and those if the others only repeat them."""
    tags = dict(getattr(stored, "tag_v2", {}))
    raw_mode = _raw_mode(stored.tile[0]) if stored.tile else ""
    if stored.mode.startswith(("I", "F")):
        if stored.tile[0].codec_name == "libtiff" and raw_mode in _NATIVE:
            _set_raw_mode(stored, _NATIVE[raw_mode])
        samples = np.asarray(stored)[..., None]
        if stored.mode == "I" and tags.get(_BITS) == (32,) and tags.get(_SAMPLE_FORMAT, (1,)) == (1,):
            samples = samples.view(np.uint32)  # Pillow takes them for signed
    elif raw_mode.startswith(("RGB", "LA")) and raw_mode[-4:-1] == ";16" and tags.get(_PLANAR, 1) == 1:
        samples = _sixteen_bit_channels(stored, data, raw_mode)
    elif tags.get(_PLANAR) == 2 and 16 in tags.get(_BITS, ()):
        raise MediaError("it stores 16-bit colours in separate planes, which is not read: save it interleaved")
    else:
        return None

    is_transparent = (stored.mode == "RGBA" and samples[..., -1].min() < 65535) or "transparency" in stored.info
    if samples.dtype.kind == "u" and samples.itemsize == 2 and not is_transparent and not (samples % 257).any():
        pixels = (samples // 257).astype(np.uint8)
        return Image.fromarray(pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0])

    values = samples[..., : 3 if samples.shape[2] >= 3 else 1].astype(np.float64)
    if stored.mode == "RGBA":
        values[samples[..., -1] == 0] = np.nan
    if "transparency" in stored.info:
        values[(values == stored.info["transparency"]).all(axis=2)] = np.nan
    with suppress(KeyError, TypeError, ValueError):
        values[values == float(tags[_NO_DATA])] = np.nan
    return DeepImage(values)


def _sixteen_bit_channels(stored: ImageFile.ImageFile, data: bytes, raw_mode: str) -> NDArray[np.uint16]:
    """Pillow keeps the high byte of each. Told the other byte order, it keeps the low one."""

    def read_as(mode: str) -> NDArray[np.uint16]:
        with Image.open(io.BytesIO(data), formats=[str(stored.format)]) as again:
            again.seek(stored.tell())
            _set_raw_mode(again, mode)
            return np.asarray(again).astype(np.uint16)

    if raw_mode == "LA;16B":
        pairs = read_as("RGBA")
        high, low = pairs[..., ::2], pairs[..., 1::2]
    else:
        straight = raw_mode.replace("RGBa", "RGBA")
        high, low = read_as(straight), read_as(straight[:-1] + _OTHER_BYTE[straight[-1]])
    return np.asarray(high << 8 | low, np.uint16)


def _raw_mode(tile: ImageFile._Tile) -> str:
    return str(tile.args[0] if isinstance(tile.args, tuple) else tile.args)


def _set_raw_mode(stored: ImageFile.ImageFile, mode: str) -> None:
    stored.tile = [
        tile._replace(args=(mode, *tile.args[1:]) if isinstance(tile.args, tuple) else mode) for tile in stored.tile
    ]
