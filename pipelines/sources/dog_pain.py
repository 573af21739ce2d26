"""Reads the Dog Pain Database, which is one workbook with a row for each observation."""

from collections.abc import Iterator, Sequence

from data_contracts.catalog.dog_pain import CONTRACT
from data_contracts.errors import OpenFarmError
from data_contracts.releases.manifest import Drop
from data_contracts.tables.table import read_table
from pipelines.core.draft import drop
from pipelines.core.member import Member
from pipelines.core.recipe import Recipe
from pipelines.core.record import Record
from pipelines.origins.zenodo import PinnedFile, ZenodoRecord
from pipelines.sources.source import Source, has_suffix

# The misspellings are the workbook's.
HEADERS = {
    "source_subject_id": "Dog ID Database",
    "source_observation_id": "Number of observation",
    "breed": "Breed",
    "weight": "Weight",
    "birth_date": "Birth date",
    "sex": "Sex",
    "neuter_status": "Neuter status",
    "primary_diagnosis": "Primary diagnosis",
    "medical_history": "Medical history",
    "medication": "Medication administered (type, dosis, time)",
    "anesthesia": "Anaesthesia for surgery (medication administred, start time, anaesthesia time)",
    "orthopedic_exam": "Orthopedic examination (Polypoint)",
    "neurologic_exam": "Neurologic examination (Polypoint)",
    "patient_type": "Type of patient",
    "situation": "Situation",
    "time_since_surgery": "Time since end of surgery",
    "recovered_anesthesia": "Fully recovered from aneatesia",
    "pain_type": "Pain type",
    "pain_origin": "Pain origin",
    "pain_duration": "Duration of pain",
    "estimated_severity": "Estimated severity",
}
# The published counts come from pandas, which reads these as blank.
_BLANKS = {"NA", "N/A", "n/a", "None", "nan", "NaN", "null", "NULL", "#N/A"}
_BUCKETS = {
    "Acute_Pain": ("acute", "postoperative", "surgical", "trauma"),
    "Chronic_Pain": ("chronic", "osteoarthritis", "degenerative"),
    "Neuropathic_Pain": ("neuropathic",),
    "Visceral_Pain": ("visceral",),
}


def parse(members: Sequence[Member]) -> Iterator[Record | Drop]:
    if len(members) != 1:
        raise OpenFarmError(f"dog_pain is one workbook, but {len(members)} were found. Give it a folder of its own.")
    table = read_table(members[0].read(), members[0].name, list(HEADERS.values()))
    # "Type of patient" heads two columns, and the second is the one that is filled in.
    positions = {column: table.positions(header)[-1] for column, header in HEADERS.items()}
    for index, row in enumerate(table.rows, 1):
        cells = {column: "" if row.cells[at] in _BLANKS else row.cells[at] for column, at in positions.items()}
        dog, pain_type = cells["source_subject_id"], cells["pain_type"].lower()
        if not pain_type:
            yield drop(f"row {index}", "unlabelled")
        elif not dog:
            yield drop(f"row {index}", "unparsed", "it has no dog id")
        else:
            in_pain = pain_type not in ("no", "without pain") and "no pain" not in pain_type
            buckets = (name for name, words in _BUCKETS.items() if any(word in pain_type for word in words))
            yield Record(
                source_path=f"row {index}",
                groups=(f"dog-{dog}",),
                key=f"{dog} {cells['source_observation_id']}",
                values={
                    **cells,
                    "source_row_index": index,
                    "species": "dog",
                    "aww_category": "Negative_Nociceptive" if in_pain else "Neutral_Resting",
                    "pain_binary": "pain" if in_pain else "no_pain",
                    "pain_bucket": next(buckets, "Pain") if in_pain else "No_Pain",
                },
            )


SOURCE = Source(
    contract=CONTRACT,
    origin=ZenodoRecord(15303646, (PinnedFile("Dog pain database.xlsx", md5="adbd7322712a3c99d7b7f9e972126a0b"),)),
    wants=has_suffix(".xlsx"),
    parse=parse,
    expected={"Negative_Nociceptive": 514, "Neutral_Resting": 43},
    recipe=Recipe(test_share=0.208),
)
