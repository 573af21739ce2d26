"""Reads CatMeows, whose 440 clips have their context, cat and owner in their file names."""

import re
from collections.abc import Iterator, Sequence

from data_contracts.catalog.catmeows import CONTRACT, owner_of
from data_contracts.releases.manifest import Drop
from pipelines.core.draft import drop
from pipelines.core.member import Member
from pipelines.core.recipe import Recipe
from pipelines.core.record import Record
from pipelines.origins.zenodo import PinnedFile, ZenodoRecord
from pipelines.sources.source import Source, has_suffix

_NAME = re.compile(r"([BFI])_([A-Z]{3}\d\d)_(MC|EU)_(FI|FN|MI|MN)_([A-Z]{3}\d\d)_(\d)(\d\d)\.wav", re.ASCII)
_CONTEXTS = {"B": "brushing", "F": "waiting_for_food", "I": "isolation_unfamiliar_environment"}
_BREEDS = {"MC": "Maine Coon", "EU": "European Shorthair"}
_SEXES = {"FI": "female_intact", "FN": "female_neutered", "MI": "male_intact", "MN": "male_neutered"}


def parse(members: Sequence[Member]) -> Iterator[Record | Drop]:
    for member in members:
        if not (match := _NAME.fullmatch(member.name)):
            yield drop(member.name, "unparsed", "not named like B_ANI01_MC_FN_SIM01_101.wav")
            continue
        context, cat, breed, sex, owner, session, counter = match.groups()
        yield Record(
            source_path=member.name,
            groups=(owner_of(owner),),
            media=member,
            values={
                "context": _CONTEXTS[context],
                "cat_id": cat,
                "owner_id": owner_of(owner),
                "breed": _BREEDS[breed],
                "sex_status": _SEXES[sex],
                "recording_session": session,
                "vocalization_counter": counter,
            },
        )


SOURCE = Source(
    contract=CONTRACT,
    origin=ZenodoRecord(
        4008297,
        (
            PinnedFile(
                "dataset.zip",
                md5="b5fa911bcd6514e39dfef6876f747df4",
                members_sha256="7e4e2c014d24c483cdf9495c8659551342fa4faca437f39f9659b06666a8f1ac",
            ),
        ),
    ),
    wants=has_suffix(".wav"),
    parse=parse,
    expected={"brushing": 127, "waiting_for_food": 92, "isolation_unfamiliar_environment": 221},
    recipe=Recipe(test_share=0.25),
)
