"""Sources for the build benchmarks. All are synthetic but the real SoundWel calls under OPENFARM_TEST_DATA.

python -m benchmarks.build_inputs KIND FOLDER SIZE
"""

import io
import os
import shutil
import struct
import sys
import zipfile
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import soundfile

from data_contracts.catalog.soundwel import group_of
from pipelines.sources.laying_hen import TREATMENT_ARCHIVE
from pipelines.sources.samples import laying_hen, soundwel, ungulate
from pipelines.sources.samples.synthesis import call, random_for, wav, write_zip
from pipelines.sources.soundwel import ARCHIVE, KEY

_PIECE_SECONDS = 4
_HEN_SECONDS = {"short_hens": 20, "hens": 1060, "long_hens": 3820}
_RATE = 48_000
_TOML = """name = "calls"
table = "calls.csv"
license = "cc-by-4.0"

[columns]
file = "file"
label = "label"
groups = ["animal"]
"""


@cache
def _piece(seed: object) -> bytes:
    sound = call(seed, _PIECE_SECONDS - 0.05, laying_hen.RATE, 2400)
    return laying_hen.mp3(np.stack([sound, 0.5 * sound], axis=1), mode="CONSTANT")


def long_mp3(name: str, seconds: float) -> bytes:
    """Encoding hours takes hours, so all but the five excerpted stretches repeat one piece. Decoding costs the same."""
    filler = [_piece("filler")] * round((seconds / 5 / _PIECE_SECONDS - 1) / 2)
    pieces = [piece for window in range(5) for piece in (*filler, _piece((name, window)), *filler)]
    data = pieces[0] + b"".join(piece.replace(b"Info", bytes(4), 1) for piece in pieces[1:])
    # The first piece's header must count the frames and bytes of them all. The other headers count as frames.
    at = data.index(b"Info") + 8
    frames = (int.from_bytes(data[at : at + 4], "big") + 1) * len(pieces) - 1
    return data[:at] + struct.pack(">II", frames, len(data)) + data[at + 8 :]


def _hens(count: int, seconds: float) -> Iterator[tuple[str, bytes]]:
    for day, arm, phase in product(range(count // 4), ("Ctrl", "Trt1"), ("PrS", "PoS")):
        name = f"{arm}_W{day // 4 + 1}_D{day % 4}_{phase}_1.mp3"
        yield name, long_mp3(name, seconds)


def _changed_ungulates(scale: float) -> Iterator[tuple[str, bytes]]:
    for index, (name, data) in enumerate(ungulate.members(scale)):
        yield name, wav(call(name, 1.2, 44_100, 240), 44_100) if index % 100 == 0 else data


def _noisy_ungulates(scale: float) -> Iterator[tuple[str, bytes]]:
    for number, entry in enumerate(ungulate.calls(scale)):
        chance = random_for("noisy", number)
        sound = call(number, chance.uniform(0.5, 1.9), 44_100, chance.uniform(200, 900))
        name = f"{entry.animal}-{entry.species}-{entry.context}-{entry.valence}-{number}.wav"
        yield name, wav((sound + chance.normal(0, 0.03, len(sound))).astype(np.float32), 44_100)


def _real_soundwel(real: Path) -> Iterator[tuple[str, bytes]]:
    """As the WAV files that they were."""
    with zipfile.ZipFile(real / "calls-flac.zip") as calls:
        for name in calls.namelist():
            if name.endswith(".flac"):
                yield Path(name).stem, wav(*soundfile.read(io.BytesIO(calls.read(name)), dtype="int16"))


def _for_the_plain_script(calls: Iterable[tuple[str, bytes]]) -> Iterator[tuple[str, bytes]]:
    """Under names that it can parse. It only passes the label on."""
    for number, (name, data) in enumerate(calls):
        yield f"{str(group_of(name)).replace('-', '')}-Pig-Any-Negative-{number}.wav", data


def _own_dataset(folder: Path, kind: str, count: int) -> None:
    """32 ordinary clips of eight animals, and `count` more rows of one kind."""

    def clip(name: str, seed: object, seconds: float = 1, gain: float = 1) -> str:
        (folder / name).write_bytes(wav(call(seed, seconds, _RATE, 400) * np.float32(gain), _RATE))
        return name

    rows: list[tuple[object, ...]]
    rows = [(clip(f"other{n}.wav", ("other", n)), n % 2, f"A{n // 4}", 0, 1) for n in range(32)]
    match kind:
        case "loose":
            rows += [(clip(f"{n}.wav", n), n % 2, "B", 0, 1) for n in range(count)]
        case "spans":
            with soundfile.SoundFile(folder / "hour.wav", "w", _RATE, 1) as hour:
                for n in range(120):
                    hour.write(np.tile(call(n, 1, _RATE, 400), 30))
            rows += [("hour.wav", n % 2, "B", 30 * n, 30 * n + 1) for n in range(count)]
        case "gains":
            gains = np.linspace(0.3, 1, count)
            rows += [(clip(f"{n}.wav", "one", 0.3, gain), 0, f"A{n % 8}", 0, 0.3) for n, gain in enumerate(gains)]
        case _:
            rows += [(clip(f"{n}.wav", "one", 0.3), 0, f"B{n}", 0, 0.3) for n in range(count)]
    lines = [("file", "label", "animal", "start", "end"), *rows]
    width = 5 if kind == "spans" else 3
    (folder / "calls.csv").write_text("".join(",".join(map(str, line[:width])) + "\n" for line in lines), "utf-8")
    (folder / "calls.toml").write_text(_TOML + 'start = "start"\nend = "end"\n' * (kind == "spans"), "utf-8")


def main(kind: str, folder: Path, size: float) -> None:
    """`size` is a scale, or the number of recordings for hens, or of added rows for a dataset of one's own."""
    folder.mkdir(parents=True)
    match kind:
        case "ungulate":
            ungulate.write(folder, size)
        case "changed_ungulate":
            write_zip(folder / "SoundsDatabase.zip", _changed_ungulates(size))
        case "noisy_ungulate":
            write_zip(folder / "SoundsDatabase.zip", _noisy_ungulates(size))
        case "real_soundwel" | "plain_soundwel":
            real = Path(os.environ["OPENFARM_TEST_DATA"], "soundwel")
            calls = _real_soundwel(real)
            write_zip(folder / ARCHIVE, calls if kind == "real_soundwel" else _for_the_plain_script(calls))
            shutil.copyfile(real / KEY, folder / KEY)
        case "loose" | "spans" | "gains" | "copies":
            _own_dataset(folder, kind, int(size))
        case "soundwel":
            soundwel.write(folder, size)
        case _:
            write_zip(folder / TREATMENT_ARCHIVE, _hens(int(size), _HEN_SECONDS[kind]))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), float(sys.argv[3]))
