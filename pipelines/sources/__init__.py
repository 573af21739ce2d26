"""Collects the built-in sources. Each has a module that says where its files are and how to read them."""

from importlib import import_module

from data_contracts.catalog import CONTRACTS
from pipelines.sources.source import Source

SOURCES: dict[str, Source] = {name: import_module(f"{__name__}.{name}").SOURCE for name in CONTRACTS}
