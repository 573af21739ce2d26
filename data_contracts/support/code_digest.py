"""Hashes the project's source code, so that a cached result is not used after the code that made it has changed."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

from data_contracts.support.files import sha256


@cache
def code_digest(*modules_or_packages: str) -> str:
    """Return the SHA-256 of the `.py` files of modules and whole packages, such as "data_contracts.media".

    It does not depend on line endings or on where the code is installed, and does not cover what the code imports.
    """
    lines = []
    for name in modules_or_packages:
        spec = find_spec(name)
        if spec is None or spec.origin is None:
            raise ModuleNotFoundError(f"There is no source file for {name}", name=name)
        origin = Path(spec.origin)
        for path in origin.parent.rglob("*.py") if spec.submodule_search_locations else [origin]:
            source = path.read_bytes().replace(b"\r\n", b"\n")
            lines.append(f"{name} {path.relative_to(origin.parent).as_posix()} {sha256(source)}\n")
    return sha256("".join(sorted(lines)))
