"""Results of per-file work, by content and recipe. A damaged entry counts as absent."""

import io
import zlib
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter

from data_contracts.contract import Value
from data_contracts.errors import OpenFarmError
from data_contracts.support.files import atomic_file, sha256
from pipelines.core.draft import Reason


@dataclass(frozen=True)
class Prepared:
    values: dict[str, Value] = field(default_factory=dict)
    media: dict[str, bytes] = field(default_factory=dict)
    """The file for each media column."""
    signature: bytes | None = None
    """What the search for near copies compares."""
    failure: tuple[Reason, str] | None = None


# An entry is its checksum, this header on one line, and then the signature and the media files whose sizes it gives.
_HEADER = TypeAdapter(tuple[dict[str, Value], tuple[Reason, str] | None, int, dict[str, int]])


@dataclass(frozen=True)
class Cache:
    folder: Path

    def put(self, key: str, prepared: Prepared) -> None:
        signature, sizes = prepared.signature or b"", {name: len(data) for name, data in prepared.media.items()}
        header = _HEADER.dump_json((prepared.values, prepared.failure, len(signature), sizes))
        parts = [header, b"\n", signature, *prepared.media.values()]
        with atomic_file(self._path(key), durable=False) as file:
            file.writelines([_checksum(key, *parts), *parts])

    def get(self, key: str) -> Prepared | None:
        try:
            data = self._path(key).read_bytes()
        except FileNotFoundError:
            return None
        entry = io.BytesIO(data)
        if entry.read(4) != _checksum(key, memoryview(data)[4:]):
            return None
        values, failure, signature_size, sizes = _HEADER.validate_json(entry.readline())
        signature = entry.read(signature_size) or None
        return Prepared(values, {name: entry.read(size) for name, size in sizes.items()}, signature, failure)

    def require(self, key: str | None) -> Prepared:
        if key is None or (prepared := self.get(key)) is None:
            raise OpenFarmError(
                f"An entry of {self.folder} was removed or damaged during the build. Build again, from the media step."
            )
        return prepared

    def remember(self, content_sha256: str, key: str) -> None:
        """Let `find` reach an entry. A release holds no cache key, as its id must not depend on the cache."""
        pointer = Prepared({"key": key})
        if self.get(_pointer_key(content_sha256)) != pointer:
            self.put(_pointer_key(content_sha256), pointer)

    def find(self, content_sha256: str) -> Prepared | None:
        """The entry of an item that a build dropped, or None once the cache is cleaned."""
        pointer = self.get(_pointer_key(content_sha256))
        return self.get(str(pointer.values["key"])) if pointer else None

    def _path(self, key: str) -> Path:
        return self.folder / key[:2] / key


def _pointer_key(content_sha256: str) -> str:
    return sha256(f"content {content_sha256}")


def _checksum(key: str, *parts: bytes | memoryview) -> bytes:
    crc = zlib.crc32(key.encode())  # so that another file's entry does not pass
    for part in parts:
        crc = zlib.crc32(part, crc)
    return crc.to_bytes(4, "big")
