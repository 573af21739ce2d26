"""Defines what a release is, and holds the code that building and scoring share."""

from importlib import import_module
from typing import TYPE_CHECKING

from data_contracts.errors import OpenFarmError

if TYPE_CHECKING:
    from data_contracts.releases.references import open_release
    from data_contracts.releases.release import Release
    from data_contracts.releases.rows import Row

__all__ = ["OpenFarmError", "Release", "Row", "open_release"]

# Imported on first use: they load Arrow, which `--help` and the media workers must not wait for.
_MODULE_OF = {"open_release": "references", "Release": "release", "Row": "rows"}


if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.releases.{_MODULE_OF[name]}"), name)
