"""Results of per-file work, by content and recipe. A damaged entry counts as absent."""

import pickle
import zlib
from dataclasses import dataclass, field
from pathlib import Path

from data_contracts.contract import Value
from data_contracts.errors import OpenFarmError
from data_contracts.support.files import write_atomically
from pipelines.core.draft import Reason


@dataclass(frozen=True)
class Prepared:
    values: dict[str, Value] = field(default_factory=dict)
    media: dict[str, bytes] = field(default_factory=dict)
    """The file for each media column."""
    signature: bytes | None = None
    """What the search for near copies compares."""
    failure: tuple[Reason, str] | None = None


@dataclass(frozen=True)
class Cache:
    folder: Path

    def put(self, key: str, prepared: Prepared) -> None:
        payload = pickle.dumps(vars(prepared))
        write_atomically(self._path(key), _checksum(key, payload) + payload, durable=False)

    def get(self, key: str) -> Prepared | None:
        try:
            entry = memoryview(self._path(key).read_bytes())
        except FileNotFoundError:
            return None
        return Prepared(**pickle.loads(entry[4:])) if entry[:4] == _checksum(key, entry[4:]) else None

    def require(self, key: str | None) -> Prepared:
        if key is None or (prepared := self.get(key)) is None:
            raise OpenFarmError(
                f"An entry of {self.folder} was removed or damaged during the build. Build again, from the media step."
            )
        return prepared

    def _path(self, key: str) -> Path:
        return self.folder / key[:2] / key


def _checksum(key: str, payload: bytes | memoryview) -> bytes:
    # Seeded with the key, so that another file's entry does not pass.
    return zlib.crc32(payload, zlib.crc32(key.encode())).to_bytes(4, "big")
