"""Imitates the ungulate calls, with a misspelt species, ids shared by species, and copies under other ids or labels."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pipelines.sources.samples.synthesis import call, random_for, scaled, wav, with_padding_chunk, write_zip

# Animals, then the context and number of the negative and of the positive calls.
_SPECIES = {
    "Cow": (40, ("FullSeparation", 1179), ("VisualReunion", 75)),
    "Pig": (30, ("ShortIsolation", 316), ("FoodAndToys", 248)),
    "Sheep": (27, ("ShortIsolation", 342), ("Reunion", 54)),
    "Goat": (22, ("FoodFrustration", 268), ("FoodAnticipation", 93)),
    "Horse": (20, ("GroupSeparation", 200), ("GroupReunion", 77)),
    "WildBoar": (19, ("AgonisticInteractions", 158), ("AffiliativeInteractions", 104)),
    "PrzewalskiHorse": (10, ("GroupSeparation", 45), ("FoodAnticipation", 22)),
}
_LINKED_COWS = 31


@dataclass
class Call:
    species: str
    animal: int
    context: str
    valence: str
    recording: int
    """Numbers the sound, so that calls with the same number are copies."""


def write(folder: Path, scale: float = 0.08) -> None:
    write_zip(folder / "SoundsDatabase.zip", members(scale))


def members(scale: float) -> Iterator[tuple[str, bytes]]:
    entries = calls(scale)
    for number, entry in enumerate(entries):
        species = "WidlBoar" if entry.species == "WildBoar" and number % 2 else entry.species
        seconds = min(5, 0.15 + random_for(entry.recording).lognormal(-0.1, 0.5))
        rate = 48_000 if entry.species == "Sheep" else 44_100
        pitch_hz = 260 if entries[entry.recording].valence == "Negative" else 210
        sound = call(entry.recording, seconds, rate, pitch_hz)
        data = wav(sound, rate, "PCM_24" if entry.species == "Horse" else "PCM_16")
        name = f"{entry.animal}-{species}-{entry.context}-{entry.valence}-{number}.wav"
        yield f"SoundsDatabase/{name}", with_padding_chunk(data) if number % 10 == 0 else data


def calls(scale: float) -> list[Call]:
    entries: list[Call] = []
    for species, (animals, *contexts) in _SPECIES.items():
        for valence, (context, count) in zip(("Negative", "Positive"), contexts, strict=True):
            # One Przewalski's horse has all the positive calls, so that species cannot be balanced on both sides.
            callers = 1 if (species, valence) == ("PrzewalskiHorse", "Positive") else animals
            for number in range(scaled(count, scale)):
                entries.append(Call(species, 1 + number * 7 % callers, context, valence, len(entries)))
    _plant_copies(entries, scale)
    return entries


def _plant_copies(entries: list[Call], scale: float) -> None:
    """Make some calls copies of others. At scale 1, 196 sounds recur and link 31 cows, and 11 have both valences."""
    unused: dict[tuple[str, int, str], list[Call]] = defaultdict(list)
    for entry in entries:
        unused[entry.species, entry.animal, entry.valence].append(entry)

    def share(*places: tuple[str, int, str]) -> None:
        if all(unused[place] for place in places):
            first, *others = (unused[place].pop() for place in places)
            for other in others:
                other.recording = first.recording

    for species, count, animals in (("Cow", 8, _LINKED_COWS), ("Pig", 3, 30)):
        for index in range(scaled(count, scale)):
            share((species, 1 + index * 7 % animals, "Positive"), (species, 1 + (index + 1) * 7 % animals, "Negative"))
    for index in range(scaled(185, scale)):
        cows = [1 + (index + step) % _LINKED_COWS for step in range(3 if index < 152 * scale else 2)]
        share(*(("Cow", cow, "Negative") for cow in cows))
