"""Synthetic samples for the sources, in their real formats and with their traps.

Each module has `write(folder, scale)`. At scale 1 the counts are the real source's; the default is a small sample.
"""

from collections.abc import Callable
from pathlib import Path

from pipelines.sources.samples import catmeows, dog_pain, horse_grimace, laying_hen, soundwel, ungulate

SAMPLES: dict[str, Callable[[Path], object]] = {
    "catmeows": catmeows.write,
    "soundwel": soundwel.write,
    "laying_hen": laying_hen.write,
    "ungulate": ungulate.write,
    "dog_pain": dog_pain.write,
    "horse_grimace": horse_grimace.write,
}
