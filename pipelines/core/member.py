"""Source files, loose or inside zips. Nothing is ever unpacked under its own name, so nothing can escape."""

import hashlib
import re
import shutil
import tempfile
import time
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import IO

from data_contracts.errors import OpenFarmError
from data_contracts.support.files import file_digest, refuse_unsafe_zip, sha256

_IN_MEMORY_BYTES = 32 * 2**20
# The coarsest clock of a file system. A file that is newer could change again and keep its times.
_SETTLED_SECONDS = 2
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError)


@dataclass(frozen=True, slots=True)
class Member:
    name: str
    """Without folders, which differ between copies of an archive."""
    sha256: str
    size: int
    file: Path | None
    """The file or its zip. None if it is listed but was not worth downloading."""
    inner: str | None = None
    stamp: tuple[int, ...] | None = field(default=None, compare=False)
    """The size and times of `file` before it was hashed. While they hold, it need not be hashed again."""

    def read(self) -> bytes:
        with self._open() as stream:
            data = stream.read()
        self._require(lambda: sha256(data))
        return data

    @contextmanager
    def unpacked(self, scratch: Path) -> Iterator[Path | bytes]:
        """The content: in memory if small, else as a file, which is removed again if it had to be made."""
        if self.size <= _IN_MEMORY_BYTES:
            yield self.read()
        elif (file := self.file) and self.inner is None:
            self._require(lambda: file_digest(file))
            yield file
        else:
            scratch.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=scratch) as folder:
                path = Path(folder, "member")
                with self._open() as stream, path.open("wb") as target:
                    shutil.copyfileobj(stream, target, 2**20)
                self._require(lambda: file_digest(path))
                yield path

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        assert self.file is not None, f"{self.name} was never downloaded"
        if self.inner is None:
            with self.file.open("rb") as file:
                yield file
        else:
            with _zip_errors(self.file), _open_zip(self.file, self.file.stat().st_mtime_ns).open(self.inner) as stream:
                yield stream

    def _require(self, find_sha256: Callable[[], str]) -> None:
        # Results are cached under this hash, so other content must never be taken for it.
        is_untouched = self.file and self.stamp and self.stamp == _stamp(self.file)
        if not is_untouched and find_sha256() != self.sha256:
            raise OpenFarmError(f"{self.file} changed during the build. Build again, from the source step.")


def is_system_file(name: str) -> bool:
    """What file managers and spreadsheets leave beside the real files."""
    return name.startswith((".", "~$", "__MACOSX"))


def loose_members(paths: Iterable[tuple[str, Path]]) -> list[Member]:
    stamped = ((name, path, _stamp(path)) for name, path in paths)
    return [Member(name, file_digest(path), path.stat().st_size, path, stamp=stamp) for name, path, stamp in stamped]


def members_of(path: Path, wants: Callable[[str], bool]) -> list[Member]:
    """The wanted members of a zip, at any depth, or else the file itself."""
    if path.suffix.lower() != ".zip":
        return loose_members([(path.name, path)])
    stamp = _stamp(path)
    with _zip_errors(path), zipfile.ZipFile(path) as archive:
        wanted = _wanted(archive, wants)
        refuse_unsafe_zip(path, [info for _, info in wanted], path.stat().st_size)

        def describe(name: str, info: zipfile.ZipInfo) -> Member:
            digest = hashlib.sha256()
            with archive.open(info.filename) as stream:
                while block := stream.read(2**20):
                    digest.update(block)
            return Member(name, digest.hexdigest(), info.file_size, path, info.filename, stamp)

        # Inflating and hashing release the interpreter's lock.
        with ThreadPoolExecutor(4) as pool:
            return list(pool.map(lambda pair: describe(*pair), wanted))


def _wanted(archive: zipfile.ZipFile, wants: Callable[[str], bool]) -> list[tuple[str, zipfile.ZipInfo]]:
    named = [(re.split(r"[/\\]", info.filename)[-1], info) for info in archive.infolist()]
    return [(name, info) for name, info in named if name and not is_system_file(name) and wants(name)]


def content_digest(members: Iterable[Member]) -> str:
    """The same for any packing of the same files."""
    return sha256("".join(sorted(f"{member.sha256} {member.name}\n" for member in members)))


def _stamp(path: Path) -> tuple[int, ...] | None:
    found = path.stat()
    is_settled = time.time() - max(found.st_mtime, found.st_ctime) > _SETTLED_SECONDS
    return (found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns) if is_settled else None


@lru_cache(maxsize=2)
def _open_zip(path: Path, _modified: int) -> zipfile.ZipFile:
    """Kept open, as reading the directory of a large zip costs more than reading a member."""
    return zipfile.ZipFile(path)


@contextmanager
def _zip_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except _ZIP_ERRORS as error:
        raise OpenFarmError(f"{path} is not a whole zip file ({error}). Download it again.") from error
