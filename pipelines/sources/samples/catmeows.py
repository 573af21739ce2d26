"""Imitates CatMeows, with an owner of many cats, a misspelt owner, owners who lack a class, and two WAV headers."""

from collections.abc import Iterator
from pathlib import Path

from pipelines.sources.samples.synthesis import call, random_for, scaled, wav, with_padding_chunk, write_zip

_RATE = 8000
# Each owner's cats, and clips of brushing, food and isolation.
_OWNERS = {
    "SIM01": (10, 57, 39, 92),
    "OWN01": (1, 26, 2, 26),
    "OWN02": (1, 0, 3, 45),
    "OWN03": (2, 10, 11, 10),
    "OWN04": (1, 10, 14, 3),
    "OWN05": (1, 4, 8, 15),
    "OWN06": (1, 11, 10, 0),
    "OWN07": (1, 0, 0, 20),
    "OWN08": (1, 4, 4, 6),
    "OWN09": (1, 3, 1, 1),
    "OWN10": (1, 2, 0, 3),
}
# Far enough apart that, on 120 clips, a control cannot match the baseline by luck.
_PITCH_HZ = {"B": 260, "F": 450, "I": 780}


def write(folder: Path, scale: float = 0.25) -> None:
    write_zip(folder / "dataset.zip", _members(scale))


def _members(scale: float) -> Iterator[tuple[str, bytes]]:
    yield "dataset/", b""
    yield "__MACOSX/dataset/._B_SYA00_MC_FN_SIM01_101.wav", b"resource fork"
    for index, (owner, (cats, *counts)) in enumerate(_OWNERS.items()):
        for context, count in zip("BFI", counts, strict=True):
            for number in range(scaled(count, scale)):
                # A name has room for 900 calls, so larger scales need more cats.
                cat = f"SY{chr(ord('A') + index)}{number % cats + number // 900 * cats:02}"
                breed, sex = "MC" if owner == "SIM01" else "EU", ("FN", "MN", "FI", "MI")[(index + number % cats) % 4]
                spelt = "SIM10" if (owner, context, number) == ("SIM01", "I", 0) else owner
                name = f"{context}_{cat}_{breed}_{sex}_{spelt}_{100 + number % 900}.wav"
                # As in the real clips, the meow fills about the middle third.
                sound = call(name, random_for(name).uniform(1.1, 2.5), _RATE, _PITCH_HZ[context], margin=1 / 3)
                data = wav(sound, _RATE)
                yield f"dataset/{name}", with_padding_chunk(data) if number % 3 else data
