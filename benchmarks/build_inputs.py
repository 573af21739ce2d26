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
from pipelines.stand_ins import laying_hen, soundwel, ungulate
from pipelines.stand_ins.synthesis import call, wav, write_zip

_PIECE_SECONDS = 4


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


def _hens(days: int, parts: int, seconds: float) -> Iterator[tuple[str, bytes]]:
    for arm, day, phase, part in product(("Ctrl", "Trt1"), range(days), ("PrS", "PoS"), range(parts)):
        name = f"{arm}_W1_D{day}_{phase}_{part + 1}.mp3"
        yield name, long_mp3(name, seconds)


def _changed_ungulates(scale: float) -> Iterator[tuple[str, bytes]]:
    for index, (name, data) in enumerate(ungulate.members(scale)):
        yield name, wav(call(name, 1.2, 44_100, 240), 44_100) if index % 100 == 0 else data


def main(kind: str, folder: Path, size: float) -> None:
    """`size` is a scale, or for hens a recording's seconds."""
    folder.mkdir(parents=True)
    match kind:
        case "ungulate":
            ungulate.write(folder, size)
        case "changed_ungulate":
            write_zip(folder / "SoundsDatabase.zip", _changed_ungulates(size))
        case "soundwel":
            soundwel.write(folder, size)
        case "24_hens":
            write_zip(folder / TREATMENT_ARCHIVE, _hens(3, 2, size))
        case "8_hens":
            write_zip(folder / TREATMENT_ARCHIVE, _hens(2, 1, size))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), float(sys.argv[3]))
