"""Reads 3,181 ungulate calls, which have their animal, species, context and valence in their file names."""

import re
from collections.abc import Iterator, Sequence

from data_contracts.catalog.ungulate import CONTRACT, PIG_FAMILY
from data_contracts.releases.manifest import Drop
from pipelines.core.draft import drop
from pipelines.core.member import Member
from pipelines.core.recipe import Recipe
from pipelines.core.record import Record
from pipelines.origins.zenodo import PinnedFile, ZenodoRecord
from pipelines.sources.source import Source, has_suffix

_NAME = re.compile(r"([^-]+)-([^-]+)-([^-]+)-(Positive|Negative)-.+\.(?i:wav)")
_SPECIES = {
    "Cow": "Cow/cattle",
    "Goat": "Goat",
    "Horse": "Horse",
    "Pig": "Pig",
    "PrzewalskiHorse": "Przewalski's horse",
    "Sheep": "Sheep",
    "WildBoar": "Wild boar",
}
_SOUNDWEL_OVERLAP = {"Pig": "likely", "WildBoar": "weak"}
_CONTEXTS = {
    "AffiliativeInteractions": "Naturally occurring affiliative interactions",
    "AgonisticInteractions": "Naturally occurring agonistic interactions",
    "FoodAndToys": "Food and toys in familiar pen",
    "FoodAnticipation": "Food anticipation",
    "FoodFrustration": "Food frustration",
    "FullSeparation": "Full separation",
    "GroupReunion": "Reunion with the whole group",
    "GroupSeparation": "Group separation",
    "IndividualReunion": "Reunion with one group member",
    "IndividualSeparation": "Separation from one group member",
    "PhysicalReunion": "Physical reunion",
    "PhysicalSeparation": "Physical separation",
    "Reunion": "Reunion with pen mate",
    "ShortIsolation": "Short social isolation",
    "VisualReunion": "Visual reunion",
}


def parse(members: Sequence[Member]) -> Iterator[Record | Drop]:
    for member in members:
        if not (match := _NAME.fullmatch(member.name)):
            yield drop(member.name, "unparsed", "not named like 31-Pig-FoodAndToys-Positive-303.wav")
            continue
        animal, species, context, valence = (part.strip() for part in match.groups())
        # Ten boars occur under both spellings, and would otherwise count as twenty.
        species = "WildBoar" if species == "WidlBoar" else species
        if species not in _SPECIES:
            yield drop(member.name, "unparsed", f"{species!r} is no known species")
            continue
        yield Record(
            source_path=member.name,
            groups=(f"{species}-{animal}",),
            side=PIG_FAMILY if species in _SOUNDWEL_OVERLAP else None,
            media=member,
            values={
                "valence": valence,
                "species": _SPECIES[species],
                "animal_id": animal,
                "context": _CONTEXTS.get(context, context),
                "soundwel_overlap_risk": _SOUNDWEL_OVERLAP.get(species, "no_overlap"),
            },
        )


SOURCE = Source(
    contract=CONTRACT,
    origin=ZenodoRecord(14636641, (PinnedFile("SoundsDatabase.zip", md5="46a08a874f8b0b57cc2bbd1d5286bfef"),)),
    wants=has_suffix(".wav"),
    parse=parse,
    expected={"Negative": 2508, "Positive": 673},
    recipe=Recipe(test_share=0.2),
    strata=(("species", "valence"),),
)
