"""Generates a synthetic sample of each source, in the source's file formats and with its oddities.

Each module has `write(folder, scale)`. At scale 1 the counts are the real source's; the default is a small sample.
"""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from data_contracts.catalog import CONTRACTS

SAMPLES: dict[str, Callable[[Path], object]] = {name: import_module(f"{__name__}.{name}").write for name in CONTRACTS}
