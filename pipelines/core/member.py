"""Source files, loose or inside zips. Nothing is ever unpacked under its own name, so nothing can escape."""

import re
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from data_contracts.errors import OpenFarmError
from data_contracts.support.files import file_digest, refuse_unsafe_zip, sha256
from data_contracts.support.folders import is_system_file
from pipelines.core.cache import Cache
from pipelines.core.zips import inflate, member_digests, zip_errors

# libsndfile reads memory through Python, which makes seeking in a long MP3 slower than in a file.
_SMALL_BYTES = 4 * 2**20


@dataclass(frozen=True, slots=True)
class Member:
    name: str
    """Without folders, which differ between copies of an archive."""
    sha256: str
    size: int
    file: Path | None
    """The file or its zip. None if it is listed but was not worth downloading."""
    inner: str | None = None

    def read(self) -> bytes:
        assert self.file is not None, f"{self.name} was never downloaded"
        if self.inner is None:
            data = self.file.read_bytes()
        else:
            with _opened_zip(self.file) as archive:
                data = b"".join(inflate(archive, archive.getinfo(self.inner)))
        self._require_unchanged(sha256(data))
        return data

    @contextmanager
    def unpacked(self, scratch: Path) -> Iterator[Path | bytes]:
        """The content: in memory if small, else as a file, which is removed again if it had to be made."""
        if (file := self.file) is None or self.size <= _SMALL_BYTES:
            yield self.read()
        elif self.inner is None:
            self._require_unchanged(file_digest(file))
            yield file
        else:
            scratch.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=scratch) as folder:
                path = Path(folder, "member")
                with _opened_zip(file) as archive, path.open("wb") as target:
                    target.writelines(inflate(archive, archive.getinfo(self.inner)))
                self._require_unchanged(file_digest(path))
                yield path

    def _require_unchanged(self, found_sha256: str) -> None:
        # Results are cached under this hash, so other content must never be taken for it.
        if found_sha256 != self.sha256:
            raise OpenFarmError(f"{self.file} changed during the build. Build again, from the source step.")


def loose_members(paths: Iterable[tuple[str, Path]]) -> list[Member]:
    return [Member(name, file_digest(path), path.stat().st_size, path) for name, path in paths]


def members_of(path: Path, wants: Callable[[str], bool], cache: Cache | None = None) -> list[Member]:
    """The wanted members of a zip, at any depth, or else the file itself."""
    if path.suffix.lower() != ".zip":
        return loose_members([(path.name, path)])
    with zip_errors(path), zipfile.ZipFile(path) as archive:
        wanted = _wanted(archive, wants)
        refuse_unsafe_zip(path, [info for _, info in wanted], path.stat().st_size)
        # By name, as `Member` reads them: of two entries with one name, that gives the later.
        digests = member_digests(path, archive, [archive.getinfo(info.filename) for _, info in wanted], cache)
    return [
        Member(name, digest, info.file_size, path, info.filename)
        for (name, info), digest in zip(wanted, digests, strict=True)
    ]


def _wanted(archive: zipfile.ZipFile, wants: Callable[[str], bool]) -> list[tuple[str, zipfile.ZipInfo]]:
    named = [(re.split(r"[/\\]", info.filename)[-1], info) for info in archive.infolist()]
    return [(name, info) for name, info in named if name and not is_system_file(name) and wants(name)]


def content_digest(members: Iterable[Member]) -> str:
    """The same for any packing of the same files."""
    return sha256("".join(sorted(f"{member.sha256} {member.name}\n" for member in members)))


@contextmanager
def _opened_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    with zip_errors(path):
        yield _open_zip(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=2)
def _open_zip(path: Path, _modified: int) -> zipfile.ZipFile:
    """Kept open, as reading the directory of a large zip costs more than reading a member."""
    return zipfile.ZipFile(path)
