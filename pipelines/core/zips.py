"""Reads and hashes the files inside a zip."""

import copy
import hashlib
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import accumulate
from pathlib import Path

import deflate

from data_contracts.errors import OpenFarmError
from data_contracts.media.suffixes import medium_of
from data_contracts.support.files import sha256
from data_contracts.support.processors import processors
from pipelines.core.cache import Cache, CacheEntry

# A larger member is decoded from a file: libsndfile reads memory through Python, which makes seeking slower.
SMALL_BYTES = 4 * 2**20
_MOST_KEPT_BYTES = 16 * 2**30
_MOST_THREADS = 4
_AT_ONCE_BYTES = 32 * 2**20
_ERRORS = (zipfile.BadZipFile, zlib.error, deflate.DeflateError, EOFError, NotImplementedError, UnicodeDecodeError)


def inflate(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> Iterator[bytes | bytearray]:
    """Yield a member's content in blocks. A small one goes through libdeflate, which is faster but cannot stream."""
    if (
        info.compress_type == zipfile.ZIP_DEFLATED
        and info.file_size
        and max(info.file_size, info.compress_size) <= _AT_ONCE_BYTES
    ):
        yield _at_once(archive, info)
    else:
        with archive.open(info) as stream:
            while block := stream.read(2**20):
                yield block


def _at_once(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytearray:
    # Described as stored, and with no CRC, a member is read as it lies in the zip.
    packed = copy.copy(info)
    packed.compress_type, packed.file_size = zipfile.ZIP_STORED, info.compress_size
    del packed.CRC
    data = deflate.deflate_decompress(archive.read(packed), info.file_size)
    if deflate.crc32(data) != info.CRC:
        raise zipfile.BadZipFile(f"Bad CRC-32 for file {info.filename!r}")
    return data


def member_digests(
    path: Path, archive: zipfile.ZipFile, infos: Sequence[zipfile.ZipInfo], cache: Cache | None
) -> list[str]:
    """Return each member's SHA-256, from the cache if the zip's times and its members' CRCs are unchanged.

    A long recording is written to `cache.unpacked` as it is hashed, so that decoding it does not inflate it again.
    """
    found = path.stat()
    directory = [(info.filename, info.header_offset, info.file_size, info.CRC) for info in infos]
    key = sha256(repr(["members", found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns, directory]))
    if cache and (stored := cache.get(key)):
        return stored.media["digests"].decode().split()

    kept = _to_keep(infos, cache) if cache else set()

    def digest(info: zipfile.ZipInfo) -> str:
        if cache and info in kept:
            with suppress(OSError):  # The disk is full, or another build has emptied the folder.
                return _keep(inflate(archive, info), cache.unpacked)
        return _digest(inflate(archive, info))

    # Inflating, hashing and writing all release the GIL.
    pool = ThreadPoolExecutor(min(processors(), _MOST_THREADS))
    try:
        digests = list(pool.map(digest, infos))
    finally:
        pool.shutdown(cancel_futures=True)
    if cache:
        cache.put(key, CacheEntry(media={"digests": " ".join(digests).encode()}))
    return digests


def _to_keep(infos: Sequence[zipfile.ZipInfo], cache: Cache) -> set[zipfile.ZipInfo]:
    """Return the long sounds and videos that there is room to keep. The others are inflated again to be decoded."""
    large = [info for info in infos if info.file_size > SMALL_BYTES and medium_of(info.filename) == "audio"]
    if not large:
        return set()
    cache.unpacked.mkdir(parents=True, exist_ok=True)
    room = min(_MOST_KEPT_BYTES, shutil.disk_usage(cache.folder).free // 4)
    totals = accumulate(info.file_size for info in large)
    return {info for info, total in zip(large, totals, strict=True) if total <= room}


def _keep(blocks: Iterable[bytes | bytearray], folder: Path) -> str:
    """Write the blocks to a file that is named by their SHA-256, and return that."""
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        path = Path(scratch, "member")
        digest = write_and_hash(blocks, path)
        path.replace(folder / digest)
    return digest


def write_and_hash(blocks: Iterable[bytes | bytearray], path: Path) -> str:
    hashed = hashlib.sha256()
    with path.open("wb") as file:
        for block in blocks:
            hashed.update(block)
            file.write(block)
    return hashed.hexdigest()


def _digest(blocks: Iterable[bytes | bytearray]) -> str:
    hashed = hashlib.sha256()
    for block in blocks:
        hashed.update(block)
    return hashed.hexdigest()


@contextmanager
def zip_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except _ERRORS as error:
        raise OpenFarmError(f"{path} is not a whole zip file ({error}). Download it again.") from error
