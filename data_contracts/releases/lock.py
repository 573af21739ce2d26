"""Reads and edits `openfarm.lock`, which says which release each dataset name stands for."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Self

from filelock import FileLock
from pydantic import Field, model_validator

from data_contracts.contract import Name
from data_contracts.releases.manifest import Sha256
from data_contracts.support.files import write_atomically
from data_contracts.support.stored import Frozen, from_json, to_json

PACKAGED_LOCK: ContextVar[Path | None] = ContextVar("packaged_lock", default=None)
"""While a packaged environment loads, this is the lock file that it carries, and no other is read."""


class Pin(Frozen):
    """Names a built release, a published one, or (with no `release`) a commit of a dataset that we do not build."""

    release: Sha256 | None = None
    repo: str | None = None
    commit: str | None = Field(default=None, pattern=r"^[0-9a-f]{40}$")

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if (self.repo is None) != (self.commit is None) or not (self.release or self.repo):
            raise ValueError("a pin needs a release, or a repo with its commit")
        return self


class _LockFile(Frozen):
    format_version: int = 1
    datasets: dict[Name, Pin]


def read_pins(path: Path) -> dict[str, Pin]:
    """Return the pins by dataset name, or none if there is no lock file."""
    path = PACKAGED_LOCK.get() or path
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        return {}
    return dict(from_json(_LockFile, data, path, "Restore it from version control, or mend it by hand.").datasets)


def lock_file_of(pins: dict[str, Pin]) -> bytes:
    return to_json(_LockFile(datasets=pins))


@contextmanager
def reading_packaged_lock(path: Path) -> Iterator[None]:
    """Read this lock file in place of the machine's. Other threads are not affected."""
    path.stat()  # A missing lock file would pass for one with no pins.
    token = PACKAGED_LOCK.set(path)
    try:
        yield
    finally:
        PACKAGED_LOCK.reset(token)


@contextmanager
def editing_pins(path: Path) -> Iterator[dict[str, Pin]]:
    """Yield the pins to change in place, while other processes wait. They are saved if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f".{path.name}.guard")):
        before = read_pins(path)
        pins = dict(before)
        yield pins
        if pins != before:
            write_atomically(path, lock_file_of(pins))
