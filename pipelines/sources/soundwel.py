"""Reads the Soundwel Database: a workbook with a row for each call, and a zip of their sounds and spectrograms."""

import math
from collections.abc import Iterator, Sequence

from data_contracts.catalog.soundwel import CONTRACT, MEASUREMENTS, UNKNOWN_PIGS, group_of
from data_contracts.contract import UNIDENTIFIED, Value
from data_contracts.errors import OpenFarmError
from data_contracts.releases.manifest import Drop
from data_contracts.tables.grids import cell_text
from data_contracts.tables.table import read_table
from pipelines.core.draft import drop
from pipelines.core.member import Member
from pipelines.core.recipe import Recipe
from pipelines.core.record import Record
from pipelines.origins.zenodo import PinnedFile, ZenodoRecord
from pipelines.sources.source import Source, has_suffix

KEY = "SoundwelDatasetKey.xlsx"
ARCHIVE = "Soundwel Dataset - Audio and Spectrograms.zip"
_TEXTS = ("Valence", "Context Category", "Type", "Age Category", "Sex", "Recording Team", "Context", "Call Type (Freq)")
_COLUMNS = ("Audio Filename", "Spectrogram Filename", *_TEXTS, *MEASUREMENTS)


def parse(members: Sequence[Member]) -> Iterator[Record | Drop]:
    # Tidy the names as the workbook's cells are. An exact match wins over one in another letter case.
    files = {cell_text(member.name).casefold(): member for member in members}
    files |= {cell_text(member.name): member for member in members}

    def find(name: str) -> Member | None:
        return files.get(name) or files.get(name.casefold())

    if (key := find(KEY)) is None:
        raise OpenFarmError(f"{KEY} is not among the files of soundwel. Put it beside {ARCHIVE!r}.")
    table = read_table(key.read(), key.name, _COLUMNS)
    for cells in zip(*map(table.column, _COLUMNS), strict=True):
        row = dict(zip(_COLUMNS, cells, strict=True))
        name = row["Audio Filename"]
        values: dict[str, Value] = {column: None if row[column] in ("", "NA") else row[column] for column in _TEXTS}
        values |= {column: _number(row[column]) for column in MEASUREMENTS}
        strange = [task.label_column for task in CONTRACT.tasks if task.label_of(values) not in (None, *task.labels)]
        group, picture = group_of(name), find(row["Spectrogram Filename"])
        # Copies of the calls also circulate as FLAC.
        sound = find(name) or find(f"{name}.flac") or find(f"{name.removesuffix('.wav')}.flac")
        if values["Valence"] is None:
            yield drop(name, "unlabelled")
        elif strange:
            yield drop(name, "unparsed", f"{values[strange[0]]!r} is no known {strange[0]}")
        elif group is None:
            yield drop(name, "unparsed", "its name shows no pig, litter or pair")
        elif sound is None:
            yield drop(name, "not_supplied" if group == UNKNOWN_PIGS else "missing_file", "its sound is not there")
        else:
            side = UNIDENTIFIED if group == UNKNOWN_PIGS else None
            yield Record(name, (group,), values, media=sound, spectrogram=picture, side=side)


def _number(text: str) -> float | None:
    try:
        return round(float(text), 9) if math.isfinite(float(text)) else None
    except ValueError:
        return None


SOURCE = Source(
    contract=CONTRACT,
    origin=ZenodoRecord(8252482, (PinnedFile(KEY), PinnedFile(ARCHIVE))),
    wants=has_suffix(".wav", ".flac", ".png", KEY.lower()),
    parse=parse,
    has_spectrograms=True,
    expected={"Negative": 4572, "Positive": 2315},
    recipe=Recipe(test_share=0.2),
    strata=(("Valence",), ("Type",), ("Age Category",)),
    on_both_sides=("Context Category",),
)
