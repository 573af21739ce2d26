"""Reads source files, loose or inside zips. None is unpacked under its name, so none can escape its folder."""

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
from pipelines.core.zips import SMALL_BYTES, inflate, member_digests, write_and_hash, zip_errors


@dataclass(frozen=True, slots=True)
class Member:
    """Identifies one source file, which may lie inside a zip."""

    name: str
    sha256: str
    size: int
    file: Path | None
    """This is the file or its zip. It is None for a file that was listed but not downloaded."""
    inner: str | None = None
    """This is the path inside the zip."""

    def read(self) -> bytes:
        assert self.file is not None, f"{self.name} was never downloaded"
        data = self.file.read_bytes() if self.inner is None else b"".join(_blocks(self.file, self.inner))
        self._require_unchanged(sha256(data))
        return data

    @contextmanager
    def unpacked(self, scratch: Path, cache: Cache | None = None) -> Iterator[Path | bytes]:
        """Yield the content as bytes if it is small, and else as a file, which is temporary if it was in a zip."""
        if (file := self.file) is None or self.size <= SMALL_BYTES:
            yield self.read()
        elif self.inner is None:
            self._require_unchanged(file_digest(file))
            yield file
        else:
            scratch.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=scratch) as folder:
                path = Path(folder, "member")
                if not (cache and self._take_unpacked(cache, path)):
                    self._require_unchanged(write_and_hash(_blocks(file, self.inner), path))
                yield path

    def _take_unpacked(self, cache: Cache, path: Path) -> bool:
        """Move the copy that was made during hashing to `path`, and return whether there was one and it is whole."""
        try:
            (cache.unpacked / self.sha256).replace(path)
        except OSError:
            return False
        return file_digest(path) == self.sha256

    def _require_unchanged(self, found_sha256: str) -> None:
        # Results are cached under this hash, so other content must never be taken for it.
        if found_sha256 != self.sha256:
            raise OpenFarmError(f"{self.file} changed during the build. Build again, from the source step.")


def loose_members(paths: Iterable[tuple[str, Path]]) -> list[Member]:
    return [Member(name, file_digest(path), path.stat().st_size, path) for name, path in paths]


def members_of(path: Path, wants: Callable[[str], bool], cache: Cache | None = None) -> list[Member]:
    """Return the wanted files inside a zip, at any depth, or the file itself if it is not a zip."""
    if path.suffix.lower() != ".zip":
        return loose_members([(path.name, path)])
    with zip_errors(path), zipfile.ZipFile(path) as archive:
        wanted = _wanted(archive, wants)
        refuse_unsafe_zip(path, [info for _, info in wanted], path.stat().st_size)
        # Of two entries with one name, `getinfo` gives the later, which is the one that `Member` will read.
        digests = member_digests(path, archive, [archive.getinfo(info.filename) for _, info in wanted], cache)
    return [
        Member(name, digest, info.file_size, path, info.filename)
        for (name, info), digest in zip(wanted, digests, strict=True)
    ]


def _wanted(archive: zipfile.ZipFile, wants: Callable[[str], bool]) -> list[tuple[str, zipfile.ZipInfo]]:
    named = [(re.split(r"[/\\]", info.filename)[-1], info) for info in archive.infolist()]
    return [(name, info) for name, info in named if name and not is_system_file(name) and wants(name)]


def content_digest(members: Iterable[Member]) -> str:
    """Hash the names and contents of files, however they are packed or ordered."""
    return sha256("".join(sorted(f"{member.sha256} {member.name}\n" for member in members)))


def _blocks(path: Path, inner: str) -> Iterator[bytes | bytearray]:
    with zip_errors(path):
        archive = _open_zip(path, path.stat().st_mtime_ns)
        yield from inflate(archive, archive.getinfo(inner))


@lru_cache(maxsize=2)
def _open_zip(path: Path, _modified: int) -> zipfile.ZipFile:
    """Open a zip and keep it open, as reading a large one's directory costs more than reading a member."""
    return zipfile.ZipFile(path)
