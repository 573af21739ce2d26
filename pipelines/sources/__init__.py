"""The built-in sources: for each contract of the catalog, a module of its name with pins, parsing, labels, groups."""

from importlib import import_module

from data_contracts.catalog import CONTRACTS
from pipelines.sources.source import Source

SOURCES: dict[str, Source] = {name: import_module(f"{__name__}.{name}").SOURCE for name in CONTRACTS}
