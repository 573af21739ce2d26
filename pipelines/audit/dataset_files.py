"""Reads the files of the dataset under audit, and remembers which of them have been used."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from data_contracts.errors import OpenFarmError
from data_contracts.releases.references import Location
from data_contracts.support.files import file_digest
from data_contracts.tables.table import table_bytes
from pipelines.core.member import Member
from pipelines.intake.files import member_table_bytes
from pipelines.origins.archives import is_unpacked, is_zip, members_by_path

_MAX_FILE_BYTES = 256 * 2**20


class DatasetFiles:
    """Gives access to files by their paths inside a folder or a Hub repository."""

    def __init__(self, location: Location) -> None:
        self.location = location
        self.names = list(location.files)
        self.is_one_file = not location.commit and Path(location.name).is_file()
        self.used: set[str] = set()
        self._members: dict[str, Member] = {}

    def open_zips(self) -> None:
        """Let each zip on the disk count as a folder. One that cannot be opened stays a file that is not read."""
        for name in filter(is_zip, [] if self.location.commit else self.location.files):
            with suppress(OpenFarmError):
                if not is_unpacked(path := self.location.fetch(name)):
                    self._members |= {member.name: member for member in members_by_path({name: path}, bool, None)}
                self.names.remove(name)
        self.names = sorted({*self.names, *self._members})

    def is_in_zip(self, name: str) -> bool:
        return name in self._members

    def path(self, name: str) -> Path:
        self.used.add(name)
        return self.location.fetch(name)

    def table(self, name: str) -> bytes:
        member = self._members.get(name)
        return member_table_bytes(member) if member else table_bytes(self.location.fetch(name))

    def contents(self, names: Sequence[str | None]) -> Iterator[bytes | None]:
        """Yield the bytes of each file, or None if it is missing. A file too large to decode yields its hash."""
        for name in names:
            if member := self._members.get(name or ""):
                yield member.read() if member.size <= _MAX_FILE_BYTES else member.sha256.encode()
            elif name and (path := self.location.fetch(name)).is_file():
                yield path.read_bytes() if path.stat().st_size <= _MAX_FILE_BYTES else file_digest(path).encode()
            else:
                yield None
