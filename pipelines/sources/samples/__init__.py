"""Synthetic samples for the sources, in their real formats and with their traps.

Each module has `write(folder, scale)`. At scale 1 the counts are the real source's; the default is a small sample.
"""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from data_contracts.catalog import CONTRACTS

SAMPLES: dict[str, Callable[[Path], object]] = {name: import_module(f"{__name__}.{name}").write for name in CONTRACTS}
