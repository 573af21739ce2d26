"""The datasets that can be built."""

from data_contracts.errors import UsageError, suggest
from pipelines.source import Source
from pipelines.sources import SOURCES


def all_names(*, built_in_only: bool = False) -> list[str]:
    return list(SOURCES)


def find_source(name: str) -> Source:
    if name not in SOURCES:
        raise UsageError(f"There is no dataset {name!r}. {suggest(name, all_names())}")
    return SOURCES[name]
