"""Imitates the hen recordings, with days that lack a phase, odd names, and MP3 files that state no length."""

import io
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import soundfile as sf

from data_contracts.media.audio import Samples
from pipelines.sources.laying_hen import CONTROL_ARCHIVE, TREATMENT_ARCHIVE
from pipelines.sources.samples.synthesis import call, scaled, write_zip

RATE = 44_100
# The days that have so many files before and after the stressor.
_DAYS = {
    (4, 4): "Ctrl_W4_D1 Ctrl_W4_D2 Ctrl_W4_D3 Ctrl_W5_D1 Trt2_W1_D1 Trt2_W1_D2 Trt2_W2_D1 Trt2_W3_D1 Trt2_W3_D2",
    (1, 1): "Trt1_W1_D2 Trt1_W2_D1 Trt1_W2_D2 Trt1_W2_D3 Trt1_W3_D1 Trt1_W3_D2 "
    "Trt2_W4_D1 Trt2_W4_D2 Trt2_W4_D3 Trt2_W5_D1",
    (1, 0): "Trt1_W1_D1",
    (0, 4): "Trt2_W2_D2",
    (4, 1): "Trt2_W2_D3",
}


def write(folder: Path, scale: float = 0.25) -> None:
    for archive, is_control in ((CONTROL_ARCHIVE, True), (TREATMENT_ARCHIVE, False)):
        paths = [path for path in member_paths(scale) if path.startswith("Control/") == is_control]
        with ThreadPoolExecutor(4) as threads:  # The MP3 encoder releases the GIL.
            write_zip(folder / archive, zip(paths, threads.map(_recording, paths), strict=True))


def mp3(samples: Samples, rate: int = RATE, mode: str = "VARIABLE") -> bytes:
    buffer = io.BytesIO()
    sf.write(buffer, samples, rate, format="MP3", bitrate_mode=mode, compression_level=0.6)
    return buffer.getvalue()


def without_length_header(data: bytes) -> bytes:
    return data.replace(b"Xing", bytes(4), 1)


def member_paths(scale: float) -> Iterator[str]:
    for counts, days in _DAYS.items():
        for day in days.split():
            arm = "Control" if day.startswith("Ctrl") else "Treatment"
            for phase, folder, count in zip(("PrS", "PoS"), ("Prestress", "Poststress"), counts, strict=True):
                for part in range(1, scaled(count, scale) + 1):
                    name = f"{day}_{phase}_{part}.mp3" if count > 1 or part > 1 else f"{day}_{phase}.mp3"
                    yield f"{arm}/{folder}{arm}/{name.upper().replace('_', '-') if day == 'Trt1_W3_D2' else name}"


def _recording(path: str) -> bytes:
    """Return an MP3 file of clucks. It lasts 16 s or less, because encoding is slow."""
    clucks = np.concatenate([call((path, n), 1, RATE, 2400) for n in range(16 if "_D1_" in path else 3)])
    data = mp3(np.stack([clucks, 0.5 * clucks], axis=1))
    return without_length_header(data) if "W2_D1" in path else data
