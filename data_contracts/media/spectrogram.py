"""Draws a mel spectrogram that a person or a vision model can read, with two axes and a decibel scale."""

import io
import math
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from data_contracts.media.audio import Sound
from data_contracts.media.features import Floats, mel_edges, mel_power

Pixels = NDArray[np.uint8]

DEFAULT_SIZE = (512, 384)
_BANDS = 128
_RANGE_DB = 80
# The picture is a palette image, which encodes several times faster than RGB: colours first, then greys for ink.
_COLOURS, _GREYS = 81, 16
_PAPER, _INK = _COLOURS, _COLOURS + _GREYS - 1
# Stops of the perceptually uniform map "magma" (Nathaniel Smith and Stéfan van der Walt, CC0).
_MAGMA = "000004 0c0926 221150 400f74 5f187f 7b2382 982d80 b73779 d3436e eb5760 f8765c fd9a6a febb81 fddc9e fcfdbf"
_TICK = 4


class Box(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int


def plot_area(size: tuple[int, int]) -> Box:
    return Box(58, 24, size[0] - 66, size[1] - 42)


def render_spectrogram(sound: Sound, max_hz: int, size: tuple[int, int] = DEFAULT_SIZE) -> bytes:
    """Return a PNG file that shows 0 Hz to `max_hz`, in decibels below the loudest point."""
    box = plot_area(size)
    canvas = _frame(size, max_hz).copy()
    canvas[box.top : box.bottom, box.left : box.right] = _levels(sound, max_hz, box)
    step = _round_step(sound.seconds * 60 / (box.right - box.left))
    for index in range(int(sound.seconds / step + 1e-9) + 1):
        x = box.left + round(index * step / sound.seconds * (box.right - box.left - 1))
        canvas[box.bottom : box.bottom + _TICK, x] = _INK
        _write(canvas, f"{index * step:g}", x, box.bottom + 13)
    image = Image.fromarray(canvas)
    image.putpalette(_palette())
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=2)
    return buffer.getvalue()


def _levels(sound: Sound, max_hz: int, box: Box) -> Pixels:
    width, height = box.right - box.left, box.bottom - box.top
    # The shortest window that still puts a bin inside the narrowest band.
    narrowest_hz = mel_edges(_BANDS, max_hz)[2]
    window = 2 ** max(4, math.ceil(math.log2(sound.rate / narrowest_hz)))
    power = mel_power(sound, window=window, hop=window // 4, bands=_BANDS, max_hz=max_hz)
    if power.shape[1] > width:
        # The loudest frame of each column, so that a short call in a long clip is not skipped.
        power = np.maximum.reduceat(power, np.arange(width) * power.shape[1] // width, axis=1)
    decibels: Floats = 10 * np.log10(np.maximum(power / (power.max() or 1), 10 ** (-_RANGE_DB / 10)))
    levels = np.rint((decibels / _RANGE_DB + 1) * (_COLOURS - 1)).astype(np.uint8)
    columns: Pixels = levels.take(np.arange(width) * levels.shape[1] // width, axis=1)
    return columns.take(np.arange(height)[::-1] * _BANDS // height, axis=0)


@lru_cache(maxsize=8)
def _frame(size: tuple[int, int], max_hz: int) -> Pixels:
    """Draw what does not depend on the sound: the frequency axis, the colour bar and the captions."""
    box = plot_area(size)
    height = box.bottom - box.top
    canvas = np.full(size[::-1], _PAPER, np.uint8)
    canvas[box.top - 1 : box.bottom + 1, box.left - 1 : box.right + 1] = _INK

    above = -height
    for hz in [max_hz, *(hz for hz in 62.5 * 2.0 ** np.arange(12, -1, -1) if hz < max_hz), 0]:
        # Band centres are evenly spaced in mels, with half a band beyond the first and last.
        place = np.clip((np.interp(hz, mel_edges(_BANDS, max_hz), np.arange(_BANDS + 2)) - 0.5) / _BANDS, 0, 1)
        y = box.bottom - 1 - round(float(place) * (height - 1))
        if y - above >= 16 and (hz == 0 or box.bottom - y > 16):
            canvas[y, box.left - _TICK : box.left] = _INK
            _write(canvas, f"{hz / 1000:g}", box.left - _TICK - 3, y, align=1)
            above = y

    bar_left, bar_right = box.right + 12, box.right + 26
    canvas[box.top - 1 : box.bottom + 1, bar_left - 1 : bar_right + 1] = _INK
    canvas[box.top : box.bottom, bar_left:bar_right] = np.rint(np.linspace(_COLOURS - 1, 0, height))[:, None]
    for below in range(0, _RANGE_DB + 1, 20):
        y = box.top + round(below / _RANGE_DB * (height - 1))
        canvas[y, bar_right : bar_right + _TICK] = _INK
        _write(canvas, str(-below), bar_right + _TICK + 3, y, align=0)

    _write(canvas, "dB re peak", size[0] - 4, 10, align=1)
    _write(canvas, "Time (s)", (box.left + box.right) // 2, size[1] - 12)
    _write(np.rot90(canvas, -1), "Frequency (kHz, mel scale)", size[1] - (box.top + box.bottom) // 2, 10)
    return canvas


def _round_step(at_least: float) -> float:
    decade = 10.0 ** math.floor(math.log10(at_least))
    return next(factor * decade for factor in (1, 2, 5, 10) if factor * decade >= at_least)


def _write(canvas: Pixels, text: str, x: int, y: int, align: float = 0.5) -> None:
    """Write text centred on `y`, with the share `align` of its width left of `x`."""
    ink = _glyphs(text)
    top, left = y - ink.shape[0] // 2, max(0, x - round(align * ink.shape[1]))
    area = canvas[top : top + ink.shape[0], left : left + ink.shape[1]]
    np.maximum(area, ink[: area.shape[0], : area.shape[1]], out=area)


@lru_cache(maxsize=512)
def _glyphs(text: str) -> Pixels:
    font = ImageFont.load_default(13)  # ships with Pillow, so it is the same on every machine
    image = Image.new("L", (math.ceil(font.getlength(text)), 16))
    ImageDraw.Draw(image).text((0, 0), text, fill=255, font=font)
    return np.asarray(np.asarray(image) // (256 // _GREYS) + _PAPER, np.uint8)


@cache
def _palette() -> bytes:
    stops = np.frombuffer(bytes.fromhex(_MAGMA), np.uint8).reshape(-1, 3)
    places = np.linspace(0, len(stops) - 1, _COLOURS)
    colours = np.stack([np.interp(places, np.arange(len(stops)), channel) for channel in stops.T], axis=1)
    greys = np.linspace(255, 0, _GREYS)[:, None].repeat(3, axis=1)
    return bytes(np.rint(np.vstack([colours, greys])).astype(np.uint8))
