"""Keeps results of libraries that are slow to import, such as librosa's filters, in the user's cache folder."""

from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version

from platformdirs import user_cache_path

from data_contracts.support.files import sha256, write_atomically


def computed_once(library: str, key: str, compute: Callable[[], bytes]) -> bytes:
    """Return the cached result, or compute and cache it. `key` must name all its inputs but the library's version."""
    path = user_cache_path("openfarm-bench") / f"{library}-{version(library)}" / sha256(key)
    with suppress(OSError):
        checksum, _, data = path.read_bytes().partition(b"\n")
        if checksum == sha256(data).encode():
            return data
    data = compute()
    with suppress(OSError):  # the folder may be read-only
        write_atomically(path, sha256(data).encode() + b"\n" + data, durable=False)
    return data
