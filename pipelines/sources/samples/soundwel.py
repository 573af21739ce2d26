"""Imitates SoundWel, with four styles of file name, unknown pigs, "NA" cells, empty rows and rare contexts."""

import datetime
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from data_contracts.catalog.soundwel import MEASUREMENTS
from pipelines.sources.samples.synthesis import (
    call,
    image_file,
    picture,
    random_for,
    scaled,
    wav,
    write_workbook,
    write_zip,
)
from pipelines.sources.soundwel import ARCHIVE, KEY

_HEADER = (
    *("Recording Team", "Recording Date", "Audio Filename", "Spectrogram Filename", "Age Category", "Age Cat NB"),
    *("Sex", "Context", "Context Category", "Call Type (Freq)", "Call Type NB", "Valence", *MEASUREMENTS),
    *(f"LPC{number}" for number in range(1, 7)),
    "Type",
)
# Context, valence, team, rows, groups.
_BLOCKS = (
    ("Isolation", "Neg", "IASPA", 1000, 30),
    ("Isolation", "Neg", "ETHZ", 300, 20),
    ("Isolation", "Neg", "FBN", 748, 9),
    ("Restrain", "Neg", "IASPA", 927, 35),
    ("Barren", "Neg", "NMBU", 585, 16),
    ("NovelObject", "Neg", "FBN", 333, 13),
    ("Castration", "Neg", "IASPC", 295, 13),
    ("Crushing", "Neg", "IASPC", 146, 10),
    ("NegativeConditioning", "Neg", "FBN", 119, 11),
    ("Fighting", "Neg", "IASPA", 57, 3),
    ("MissedNursing", "Neg", "IASPA", 45, 3),
    ("Surprise", "Neg", "FBN", 17, 6),
    ("Reunion", "Pos", "IASPB", 944, 17),
    ("Run", "Pos", "NMBU", 737, 1),
    ("Enriched", "Pos", "ETHZ", 240, 30),
    ("Enriched", "Pos", "NMBU", 96, 8),
    ("PositiveConditioning", "Pos", "FBN", 119, 11),
    ("AfterNursing", "Pos", "IASPA", 79, 7),
    ("Huddling", "Pos", "IASPA", 74, 3),
    ("BeforeNursing", "Pos", "IASPB", 26, 2),
)
_RATE = 44_100
_AGES = {"IASP": ("Piglet", 1), "ETHZ": ("Weaner", 2), "FBN": ("Weaner", 2), "NMBU": ("GrFinishing", 3)}


def write(folder: Path, scale: float = 0.03) -> None:
    rows = list(_rows(scale))
    write_workbook(folder / KEY, "Sheet1", [_HEADER, *rows, *[[" "]] * 32])
    write_zip(folder / ARCHIVE, _members(str(row[2]) for row in rows))


def _members(audio_names: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    for index, name in enumerate(audio_names):
        sound = call(name, min(3.5, 0.04 + random_for(name).lognormal(-1.4, 0.7)), _RATE, 500)
        inside = f"{ARCHIVE.removesuffix('.zip')}/{name}"
        yield inside, wav(np.stack([sound, sound], axis=1) if index % 50 == 7 else sound, _RATE)
        yield f"{inside}_spec.png", image_file(picture(name, (56, 42)), "PNG")
    yield "Thumbs.db", b"synthetic"


def _rows(scale: float) -> Iterator[list[object]]:
    random = random_for("pigs")
    for context, valence, team, count, groups in _BLOCKS:
        for number in range(max(2, scaled(count, scale))):
            group, call_type, known = 1 + number % groups, "HF" if random.rand() < 0.3 else "LF", context != "Run"
            name = {
                "ETHZ": f"ETHZETHZ{context}pig{group + 14}{number}.wav",
                "FBN": f"FBNFBN{context}03032014VT{group}{call_type}m{number}.wav",
                "IASP": f"IASPIASP{context}{group:0{1 + number % 2}}p{number}{team[-1]}.wav",
                "NMBU": f"NMBUNMBU{context}Pair{group}trial+{number}.wav{'' if number else '.wav'}",
            }[team[:4]]
            name = name if known else f"NMBUNMBUTransit ({number + 1}).wav"
            measured = [
                round(random.lognormal(5, 1), int(random.randint(3))) if known and random.rand() < 0.9 else "NA"
                for _ in range(len(MEASUREMENTS) + 6)
            ]
            yield [
                *(team, datetime.datetime(2011, 1, 1) if known else None, name, f"{name}_spec.png", *_AGES[team[:4]]),
                ("female", "male")[group % 2] if known else "NA",
                *("LongIsolation" if context == "Reunion" else context, context),
                *((f"{call_type}s", 1) if known else ("NA", "NA")),
                *(valence, *measured, call_type if known else "NA"),
            ]
