"""Generates sounds, pictures, zips and workbooks. The same seed gives the same content."""

import io
import math
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import soundfile as sf
from PIL import Image

from data_contracts.media.audio import Samples
from data_contracts.support.files import sha256


def random_for(*seed: object) -> np.random.RandomState:
    return np.random.RandomState(int(sha256(repr(seed))[:8], 16))


def scaled(count: int, scale: float) -> int:
    """Scale a count and round it up, so that a small sample keeps every class of every group."""
    return math.ceil(count * scale - 1e-9)


def call(seed: object, seconds: float, rate: int, pitch_hz: float, *, margin: float = 0) -> Samples:
    """Return a wavering harmonic call in noise. Its pitch varies widely, so `pitch_hz` only hints at a class.

    `margin` is the share of the clip at each end that holds only noise. Without one, the quietest frames hold the call
    too, so the background control hears the pitch and is reported as a shortcut.
    """
    random = random_for("call", seed)
    place = np.linspace(0, 1, max(2, int(seconds * rate)))
    contour = np.interp(place, np.linspace(0, 1, 9), random.lognormal(0, 0.15, 9))
    phase = (2 * np.pi * np.cumsum(pitch_hz * random.lognormal(0, 0.25) * contour) / rate).astype(np.float32)
    voice = sum(random.uniform(0.2, 1) / harmonic * np.sin(harmonic * phase) for harmonic in range(1, 5))
    loudness = np.sin(np.pi * np.clip((place - margin) / (1 - 2 * margin), 0, 1))
    sound = voice * loudness + random.normal(0, 0.15, len(place))
    return np.asarray(sound * random.uniform(0.03, 0.3), np.float32)


def wav(samples: Samples, rate: int, subtype: str = "PCM_16") -> bytes:
    buffer = io.BytesIO()
    sf.write(buffer, samples, rate, subtype, format="WAV")
    return buffer.getvalue()


def with_padding_chunk(data: bytes) -> bytes:
    """Return a WAV file with the same sound and a longer header."""
    body = data[8:36] + b"PAD " + (4044).to_bytes(4, "little") + bytes(4044) + data[36:]
    return b"RIFF" + len(body).to_bytes(4, "little") + body


def picture(seed: object, size: tuple[int, int], brightness: float = 0.5) -> Image.Image:
    """Return a picture of smooth random blotches."""
    blotches = random_for("picture", seed).normal(brightness * 255, 40, (10, 10, 3))
    return Image.fromarray(blotches.clip(0, 255).astype(np.uint8)).resize(size, Image.Resampling.BICUBIC)


def image_file(image: Image.Image, kind: str, **options: object) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def write_zip(path: Path, members: Iterable[tuple[str, bytes]]) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in members:
            archive.writestr(name, data)


def write_workbook(path: Path, sheet_name: str, rows: Iterable[Sequence[object]]) -> None:
    import xlsxwriter

    options = {"default_date_format": "yyyy-mm-dd", "strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(path, options) as workbook:
        sheet = workbook.add_worksheet(sheet_name)
        for index, row in enumerate(rows):
            sheet.write_row(index, 0, row)
