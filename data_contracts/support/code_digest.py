"""Hashes our source code, so that a cached result is used again only by the code that computed it."""

from functools import cache
from pathlib import Path

from data_contracts.support.files import sha256

_ROOT = Path(__file__).parents[2]


@cache
def code_digest(*modules_or_packages: str) -> str:
    paths = [_ROOT.joinpath(*name.split(".")) for name in modules_or_packages]
    files = [file for path in paths for file in sorted(path.rglob("*.py")) or [path.with_suffix(".py")]]
    return sha256("".join(file.read_text("utf-8") for file in files))
