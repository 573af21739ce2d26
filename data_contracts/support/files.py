"""Hashes, decodes and checks files, and writes them so that a reader never sees half of one."""

import hashlib
import os
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import BinaryIO

from data_contracts.errors import OpenFarmError
from data_contracts.support.console import say

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_MAX_MEMBER_BYTES = 2 * 2**30
_MAX_EXPANSION = 100
_ALWAYS_ALLOWED_BYTES = 256 * 2**20


def sha256(data: bytes | str) -> str:
    return hashlib.sha256(data.encode() if isinstance(data, str) else data).hexdigest()


def file_digest(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.new(algorithm, usedforsecurity=False)).hexdigest()


def decode_text(data: bytes, where: object) -> tuple[str, str | None]:
    """Return the text with Unix line ends, and a warning if its encoding had to be guessed."""
    import chardet

    found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) or 1, compat_names=False)
    try:
        text = data.decode(found["encoding"] or "utf-8")
    except UnicodeDecodeError:
        raise OpenFarmError(f"{where} is not text in a known encoding. Save the file as UTF-8.") from None
    is_guess = found["encoding"] == "cp1252" and not text.isascii()
    warning = f"{where} is not UTF-8, and was read as Windows-1252. Check its accents."
    return text.replace("\r\n", "\n").replace("\r", "\n"), warning if is_guess else None


def refuse_unsafe_zip(where: object, infos: list[zipfile.ZipInfo], packed_bytes: int) -> None:
    """Stop at a zip that is encrypted or would unpack too large. `zipfile` never reads past the declared sizes."""
    for info in infos:
        if info.flag_bits & 1 or info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise OpenFarmError(f"{info.filename} in {where} is encrypted or unusually packed. Unpack it yourself.")
        if info.file_size > _MAX_MEMBER_BYTES:
            raise OpenFarmError(
                f"{info.filename} in {where} unpacks to over 2 GiB. If that is right, unpack it yourself."
            )
    if sum(info.file_size for info in infos) > max(_ALWAYS_ALLOWED_BYTES, _MAX_EXPANSION * packed_bytes):
        raise OpenFarmError(f"{where} unpacks to over {_MAX_EXPANSION} times its size. Check where it came from.")


@contextmanager
def atomic_file(path: Path, *, durable: bool = True) -> Iterator[BinaryIO]:
    """Yield a file that becomes `path` if the block succeeds. `durable=False` skips the flush to disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex[:16]}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, data: bytes | str, *, durable: bool = True) -> None:
    with atomic_file(path, durable=durable) as file:
        file.write(data.encode() if isinstance(data, str) else data)


def write_or_warn(path: Path, data: bytes, consequence: str) -> None:
    """Write a file that the command can do without. If that fails, warn once, with the `consequence`."""
    try:
        write_atomically(path, data, durable=False)
    except OSError as error:
        _warn_once(
            f"{path.parent} cannot be written ({error.strerror}), so {consequence}. Check its permissions and the free "
            "space. On Windows, a path must stay under 260 characters, so choose a shorter OPENFARM_HOME."
        )


@cache
def _warn_once(warning: str) -> None:
    say(f"warning: {warning}")
