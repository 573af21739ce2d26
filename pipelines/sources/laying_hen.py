"""Reads Vocalization Patterns in Laying Hens: 102 MP3 recordings of up to an hour, named by arm, day and phase."""

import re
from collections.abc import Iterator, Sequence

from data_contracts.catalog.laying_hen import CONTRACT
from data_contracts.releases.manifest import Drop
from pipelines.core.draft import drop
from pipelines.core.member import Member
from pipelines.core.recipe import Recipe
from pipelines.core.record import Record
from pipelines.origins.zenodo import PinnedFile, ZenodoRecord
from pipelines.sources.source import Source

CONTROL_ARCHIVE = "Laying Hens Vocalization Control Experiments Data.zip"
TREATMENT_ARCHIVE = "Laying Hens Vocalization Treatment Experiments Data.zip"
_NAME = re.compile(r"(ctrl|trt1|trt2)_w([0-9]{1,4})_d([0-9]{1,4})_(prs|pos)(?:_([0-9]{1,4}))?_mp3")
_ARMS = {
    "ctrl": ("control", "none"),
    "trt1": ("treatment_1", "sudden_umbrella_opening"),
    "trt2": ("treatment_2", "simulated_dog_barking"),
}


def is_recording(name: str) -> bool:
    """Return whether a file is an MP3 recording, and not the stray "Sample Audio File" of the analysis zip."""
    return name.lower().endswith(".mp3") and not name.lower().startswith("sample audio")


def parse(members: Sequence[Member]) -> Iterator[Record | Drop]:
    for member in members:
        # The treatment files may differ in case and separators.
        if not (match := _NAME.fullmatch(re.sub("[^a-z0-9]+", "_", member.name.lower()))):
            yield drop(member.name, "unparsed", "not named like Ctrl_W4_D1_PoS_1.mp3")
            continue
        arm, week, day = match[1], int(match[2]), int(match[3])
        phase = "prestress" if match[4] == "prs" else "poststress"
        context = f"{phase}_{'control' if arm == 'ctrl' else 'treatment'}"
        group = f"{arm.capitalize()}_W{week}_D{day}"
        yield Record(
            source_path=member.name,
            groups=(group,),
            media=member,
            values={
                "stress_context": context,
                "stress_binary": "stress_response" if context == "poststress_treatment" else "not_stress_response",
                "experimental_day_group": group,
                "experiment_group": _ARMS[arm][0],
                "stressor": _ARMS[arm][1],
                "phase": phase,
                "week": week,
                "day": day,
                "clip_index": int(match[5] or 1),
            },
        )


SOURCE = Source(
    contract=CONTRACT,
    origin=ZenodoRecord(
        10433023,
        (
            PinnedFile(CONTROL_ARCHIVE, md5="e5cb4fb7fd21ee6afe9bbcf725476e99"),
            PinnedFile(TREATMENT_ARCHIVE, md5="3ea021e99b16e25ed0240cd7688386d5"),
        ),
    ),
    wants=is_recording,
    parse=parse,
    expected={"prestress_control": 16, "poststress_control": 16, "prestress_treatment": 35, "poststress_treatment": 35},
    recipe=Recipe(test_share=0.25, excerpt_seconds=15, excerpt_strategy="even_windows", excerpt_rate_hz=16_000),
)
