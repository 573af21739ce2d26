"""Synthetic sources for the build benchmarks.

python -m benchmarks.build_inputs KIND FOLDER SIZE
"""

import sys
from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np

from data_contracts.media.mp3 import count_frames, length_frame
from pipelines.sources.laying_hen import TREATMENT_ARCHIVE
from pipelines.sources.samples import laying_hen, soundwel, ungulate
from pipelines.sources.samples.synthesis import call, wav, write_zip

_PIECE_SECONDS = 4
_HEN_SECONDS = {"short_hens": 20, "hens": 1060, "long_hens": 3820}


@cache
def _piece(seed: object) -> bytes:
    sound = call(seed, _PIECE_SECONDS - 0.05, laying_hen.RATE, 2400)
    data = laying_hen.mp3(np.stack([sound, 0.5 * sound], axis=1), mode="CONSTANT")
    return data.replace(b"Info", bytes(4), 1)


def long_mp3(name: str, seconds: float) -> bytes:
    """Encoding hours takes hours, so all but the five excerpted stretches repeat one piece. Decoding costs the same."""
    filler = _piece("filler") * round((seconds / 5 / _PIECE_SECONDS - 1) / 2)
    data = b"".join(filler + _piece((name, window)) + filler for window in range(5))
    return length_frame(count_frames(data)) + data


def _hens(count: int, seconds: float) -> Iterator[tuple[str, bytes]]:
    for day, arm, phase in product(range(count // 4), ("Ctrl", "Trt1"), ("PrS", "PoS")):
        name = f"{arm}_W{day // 4 + 1}_D{day % 4}_{phase}_1.mp3"
        yield name, long_mp3(name, seconds)


def _changed_ungulates(scale: float) -> Iterator[tuple[str, bytes]]:
    for index, (name, data) in enumerate(ungulate.members(scale)):
        yield name, wav(call(name, 1.2, 44_100, 240), 44_100) if index % 100 == 0 else data


def main(kind: str, folder: Path, size: float) -> None:
    """`size` is a scale, or for hens the number of recordings."""
    folder.mkdir(parents=True)
    match kind:
        case "ungulate":
            ungulate.write(folder, size)
        case "changed_ungulate":
            write_zip(folder / "SoundsDatabase.zip", _changed_ungulates(size))
        case "soundwel":
            soundwel.write(folder, size)
        case _:
            write_zip(folder / TREATMENT_ARCHIVE, _hens(int(size), _HEN_SECONDS[kind]))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), float(sys.argv[3]))
