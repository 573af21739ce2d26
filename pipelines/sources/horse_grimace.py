"""Reads Automatic Pain Assessment in Horses, whose face crops have the horse, region and score in their names."""

import re
from collections.abc import Iterator, Sequence

from data_contracts.catalog.horse_grimace import CONTRACT
from data_contracts.releases.manifest import Drop
from pipelines.core.draft import drop
from pipelines.core.member import Member
from pipelines.core.recipe import Recipe
from pipelines.core.record import Record
from pipelines.origins.mendeley import MendeleyDataset
from pipelines.sources.source import Source, has_suffix

_CROP = re.compile(r"(M[0-9]+)_([ABC])([012])")
_TEST_HORSES = ("M6", "M7")
_REGIONS = {
    "A": ("ears", "position_of_ears"),
    "B": ("eyes", "orbital_tightening_and_eye_area"),
    "C": ("mouth_nostrils", "mouth_chin_nostrils_and_profile"),
}
_SCORES = ("not_present", "moderately_present", "obviously_present")
_is_picture = has_suffix(".jpg", ".jpeg", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp")


def is_crop(name: str) -> bool:
    return _CROP.match(name) is not None


def parse(members: Sequence[Member]) -> Iterator[Record | Drop]:
    for member in members:
        if not (match := _CROP.match(member.name)):
            yield drop(member.name, "not_a_crop")
            continue
        horse, (region, note), score = match[1], _REGIONS[match[2]], int(match[3])
        yield Record(
            source_path=member.name,
            groups=(horse,),
            side="test" if horse in _TEST_HORSES else "train",
            media=member,
            values={
                "horse_id": horse,
                "face_region": region,
                "face_region_note": note,
                "pain_score": score,
                "pain_label": _SCORES[score],
                "binary_pain_label": "pain" if score else "no_pain",
                "source_filename": member.name,
                "source_sha256": member.sha256,
            },
        )


SOURCE = Source(
    contract=CONTRACT,
    origin=MendeleyDataset("t8rtzcgwxm", version=3, needs_content=is_crop),
    wants=lambda name: is_crop(name) or _is_picture(name),
    parse=parse,
    expected={"0": 2973, "1": 1082, "2": 792},
    recipe=Recipe(),
)
