"""Imitates the dog workbook, with a repeated header, odd spacing, mixed cell types and one prompt with both labels."""

import datetime
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from pipelines.sources.dog_pain import HEADERS
from pipelines.sources.samples.synthesis import random_for, scaled, write_workbook

_NAMED = list(HEADERS.values())
HEADER = (
    *_NAMED[:7],
    "Type of patient",
    *_NAMED[7:],
    *(f"Pain scale item {number}.\u00a0 Does it?" for number in range(1, 7)),
    *(f" [Fragebogen, Prüfpunkt {number}]" for number in range(1, 50)),
)
_PAIN_TYPES = ("acute, somatic", "acute, inflammatory,  visceral", "chronic, orthopedic", "neuropathic")
_DIAGNOSES = ("Lameness", "Ectopic ureter", "Epilepsy", "Skin mass", "Disc herniation", "Routine castration")


def write(folder: Path, scale: float = 1, header: Sequence[str] = HEADER) -> None:
    write_workbook(folder / "Dog pain database.xlsx", "Tabelle1", [header, *_rows(scale)])


def _rows(scale: float) -> Iterator[list[object]]:
    random = random_for("dogs")
    pain_types: list[str | None] = [_PAIN_TYPES[n % 4] for n in range(scaled(514, scale))]
    pain_types += ["No pain" if n % 5 == 0 else "no pain" for n in range(scaled(43, scale))]
    pain_types = [pain_types[index] for index in random.permutation(len(pain_types))]
    # Every dog has a labelled row, and some dogs have only unlabelled ones.
    labelled = scaled(175, scale)
    dogs = [*range(labelled), *random.randint(0, labelled, len(pain_types) - labelled)]
    pain_types += [None if n % 2 else "NA" for n in range(scaled(37, scale))]
    dogs += list(random.randint(0, labelled + 25, len(pain_types) - len(dogs)))

    observations: Counter[int] = Counter()
    for dog, pain_type in sorted(zip(map(int, dogs), pain_types, strict=True), key=lambda pair: pair[0]):
        observations[dog] += 1
        in_pain, diagnosis = pain_type in _PAIN_TYPES, _DIAGNOSES[dog % 6]
        after_surgery = in_pain and random.rand() < 0.5
        born = datetime.datetime(2012 + dog % 11, 1 + dog % 12, 1 + observations[dog] % 28)
        yield [
            dog + 1,
            observations[dog],
            ("Crossbreed", "crossbreed", "Labrador  Retriever", "French Bulldog")[dog % 4],
            f"{5 + dog % 30}.5 kg",
            born if dog % 7 else "about 2015",
            ("f", "m", "male", "f", "female")[dog % 5],
            "neutered" if dog % 3 else "not neutered",
            None,
            diagnosis,
            f"Synthetic history: {diagnosis.lower()} for {2 + dog % 19} days.\nSeen {1 + dog % 4} times before.",
            "Synthetic analgesic, 0.2 mg/kg" if in_pain else None,
            "Synthetic protocol" if after_surgery else None,
            None,
            "n/a",
            diagnosis if dog % 2 else None,
            ("Hospitalized, elective surgery", "hospitalized", "elective surgery", None)[dog % 4],
            "< 2 hrs" if after_surgery else None,
            "moderate sedation (2)" if after_surgery else None,
            pain_type,
            "abdomen" if in_pain else pain_type,
            "24 hours to 7 days" if in_pain else None,
            (10, 60, "20-30")[dog % 3] if in_pain else None,
            "Crying or whimpering (1)" if in_pain else "Quiet (0)",
        ]
