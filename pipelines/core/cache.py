"""Stores the result of the work on each file under a key. A damaged entry counts as absent."""

import io
from dataclasses import dataclass, field
from pathlib import Path

import deflate
from pydantic import TypeAdapter

from data_contracts.contract import Value
from data_contracts.errors import OpenFarmError
from data_contracts.support.code_digest import code_digest
from data_contracts.support.files import atomic_file, sha256
from pipelines.core.draft import Reason


@dataclass(frozen=True, slots=True)
class Notes:
    """Holds what a worker learnt about a file that does not become a column."""

    findings: tuple[str, ...] = ()
    """These are names of members of `Finding`."""
    value_range: tuple[float, float] | None = None
    """A picture of more than 8 bits has these as its darkest and brightest values."""
    fingerprint: str = ""
    is_constant: bool = False
    """Every sample that went into the fingerprint is the same."""


@dataclass(frozen=True)
class CacheEntry:
    values: dict[str, Value] = field(default_factory=dict)
    media: dict[str, bytes] = field(default_factory=dict)
    signature: bytes | None = None
    """The search for near copies compares this."""
    failure: tuple[Reason, str] | None = None
    notes: Notes = Notes()


# An entry is its checksum, this header on one line, and then the signature and the media files whose sizes it gives.
_HEADER = TypeAdapter(tuple[dict[str, Value], tuple[Reason, str] | None, Notes, int, dict[str, int]])


@dataclass(frozen=True)
class Cache:
    folder: Path

    @property
    def unpacked(self) -> Path:
        """Return the folder in which long recordings from zips wait to be decoded. It may be emptied at any time."""
        return self.folder / "unpacked"

    def put(self, key: str, entry: CacheEntry) -> None:
        signature, sizes = entry.signature or b"", {name: len(data) for name, data in entry.media.items()}
        header = _HEADER.dump_json((entry.values, entry.failure, entry.notes, len(signature), sizes))
        parts = [header, b"\n", signature, *entry.media.values()]
        with atomic_file(self._path(key), durable=False) as file:
            file.writelines([_checksum(key, *parts), *parts])

    def get(self, key: str) -> CacheEntry | None:
        try:
            data = self._path(key).read_bytes()
        except FileNotFoundError:
            return None
        stream = io.BytesIO(data)
        if stream.read(4) != _checksum(key, memoryview(data)[4:]):
            return None
        values, failure, notes, signature_size, sizes = _HEADER.validate_json(stream.readline())
        signature = stream.read(signature_size) or None
        return CacheEntry(values, {name: stream.read(size) for name, size in sizes.items()}, signature, failure, notes)

    def require(self, key: str | None) -> CacheEntry:
        if key is None or (entry := self.get(key)) is None:
            raise OpenFarmError(
                f"An entry of {self.folder} was removed or damaged during the build. Build again, from the media step."
            )
        return entry

    def remember(self, content_sha256: str, key: str) -> None:
        """Let `find` reach an entry by its content's hash, since a release holds no cache keys."""
        pointer = CacheEntry({"key": key})
        if self.get(_pointer_key(content_sha256)) != pointer:
            self.put(_pointer_key(content_sha256), pointer)

    def find(self, content_sha256: str) -> CacheEntry | None:
        """Return the entry of an item that a build dropped, or None if the cache has been cleaned since."""
        pointer = self.get(_pointer_key(content_sha256))
        return self.get(str(pointer.values["key"])) if pointer else None

    def _path(self, key: str) -> Path:
        return self.folder / key[:2] / key


def _pointer_key(content_sha256: str) -> str:
    return sha256(f"content {content_sha256}")


def _checksum(key: str, *parts: bytes | memoryview) -> bytes:
    # Neither another key's entry passes, nor one that another version of this module laid out.
    crc = deflate.crc32(f"{key} {code_digest(__name__)}".encode())
    for part in parts:
        crc = deflate.crc32(part, crc)
    return crc.to_bytes(4, "big")
