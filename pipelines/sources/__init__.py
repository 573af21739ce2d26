"""The built-in sources. Each module holds only what is peculiar to its source: pins, parsing, labels, groups."""

from pipelines.sources import catmeows, dog_pain, horse_grimace, laying_hen, soundwel, ungulate
from pipelines.sources.source import Source

SOURCES: dict[str, Source] = {
    module.SOURCE.name: module.SOURCE for module in (catmeows, soundwel, laying_hen, ungulate, dog_pain, horse_grimace)
}
