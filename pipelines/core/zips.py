"""Reads and hashes the files inside a zip."""

import copy
import hashlib
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import deflate

from data_contracts.errors import OpenFarmError
from data_contracts.support.files import sha256
from pipelines.core.cache import Cache, CacheEntry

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
    """Return each member's SHA-256, from the cache if the zip's times and its members' CRCs are unchanged."""
    found = path.stat()
    directory = [(info.filename, info.header_offset, info.file_size, info.CRC) for info in infos]
    key = sha256(repr(["members", found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns, directory]))
    if cache and (stored := cache.get(key)):
        return stored.media["digests"].decode().split()

    digests = []
    for info in infos:
        hashed = hashlib.sha256()
        for block in inflate(archive, info):
            hashed.update(block)
        digests.append(hashed.hexdigest())
    if cache:
        cache.put(key, CacheEntry(media={"digests": " ".join(digests).encode()}))
    return digests


@contextmanager
def zip_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except _ERRORS as error:
        raise OpenFarmError(f"{path} is not a whole zip file ({error}). Download it again.") from error
