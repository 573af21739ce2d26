"""Makes a release: writes it to a scratch folder, runs the gates on those files, renames it and pins it."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from data_contracts.errors import Command, Flag, Message, OpenFarmError, list_some
from data_contracts.releases.lock import Pin, editing_pins
from data_contracts.releases.manifest import CARD_FILE, MANIFEST_FILE, Manifest, SplitInfo, seal
from data_contracts.releases.release import open_folder
from data_contracts.support.files import file_digest
from data_contracts.support.settings import release_folder
from pipelines.core.cache import Cache, CacheEntry
from pipelines.core.draft import Divided, Item
from pipelines.core.home import Home
from pipelines.leakage.gates import GateResult, require_gates
from pipelines.leakage.history import read_history
from pipelines.leakage.moves import find_moves
from pipelines.stages.release.card import write_card
from pipelines.stages.release.shards import Stored, write_split

_SUFFIXES = {b"RI": "wav", b"\x89P": "png", b"\xff\xd8": "jpg"}


@dataclass(frozen=True)
class Released:
    folder: Path
    release_id: str
    gates: list[GateResult]
    warnings: tuple[Message, ...] = ()
    moved: tuple[str, ...] = ()
    """These groups and rows changed side since the release that was pinned."""
    is_pinned: bool = True
    """This is false if the lock file still names another, published release."""


def make_release(
    divided: Divided, home: Home, lock_path: Path, *, update_lock: bool = False, cache_key: str | None = None
) -> Released:
    """Make the release. One that was made under the same `cache_key` is checked again, but not written again."""
    name = divided.contract.name
    with home.guard():
        if existing := _existing(name, home, cache_key):
            with editing_pins(lock_path) as pins:
                return _pinned(*existing, pins, update_lock)
    home.work.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=home.work, ignore_cleanup_errors=True) as scratch:
        staged = Path(scratch, name)
        folder = release_folder(home.root, name, _write_files(divided, home.cache, staged))
        if cache_key:
            home.cache.put(cache_key, CacheEntry({"release": folder.name}))
        with home.guard():
            gates = require_gates(open_folder(staged), subject=f"{name} was not released, as it")
            with editing_pins(lock_path) as pins:
                _move_into_place(staged, folder, Path(scratch, "damaged"))
                return _pinned(folder, gates, pins, update_lock)


def _existing(name: str, home: Home, cache_key: str | None) -> tuple[Path, list[GateResult]] | None:
    """Return the release that was made under this key and its gates' results, unless it is gone or damaged."""
    if cache_key and (stored := home.cache.get(cache_key)):
        folder = release_folder(home.root, name, str(stored.values["release"]))
        with suppress(OpenFarmError):
            return folder, require_gates(open_folder(folder))
    return None


def _write_files(divided: Divided, cache: Cache, folder: Path) -> str:
    """Write the whole release into `folder`, and return its id."""
    (folder / "data").mkdir(parents=True)
    shards = {
        split: write_split(folder, split, divided.contract, _rows(items, cache))
        for split, items in divided.splits.items()
    }
    (folder / CARD_FILE).write_bytes(write_card(divided).encode())
    files = {name: _flush_and_hash(folder / name) for name in chain([CARD_FILE], *shards.values())}
    manifest = Manifest(
        format_version=3 if any(task.is_measurement for task in divided.contract.tasks) else 2,
        contract=divided.contract,
        source=divided.draft.source,
        recipe=divided.recipe,
        sides=divided.sides,
        folds=divided.folds,
        merged=divided.merged,
        absent=tuple(divided.absent),
        rows_in=divided.draft.rows_in,
        dropped=tuple(sorted(divided.draft.dropped, key=lambda drop: (drop.reason, drop.source_path, drop.detail))),
        near_copies=divided.near_copies,
        splits={
            split: SplitInfo(rows=len(divided.splits[split]), files=tuple(names)) for split, names in shards.items()
        },
        files=files,
    )
    (folder / MANIFEST_FILE).write_bytes(seal(manifest))
    return _flush_and_hash(folder / MANIFEST_FILE)


def _flush_and_hash(path: Path) -> str:
    with path.open("rb+") as file:
        os.fsync(file.fileno())
    return file_digest(path)


def _rows(items: list[Item], cache: Cache) -> Iterator[dict[str, Stored]]:
    for item in items:
        media = cache.require(item.cache_key).media if item.cache_key else {}
        row: dict[str, Stored] = dict(item.values)
        for column, data in media.items():
            row[column] = {"bytes": data, "path": f"{item.id}.{_SUFFIXES[data[:2]]}"}
        yield row


def _move_into_place(staged: Path, folder: Path, discarded: Path) -> None:
    if folder.exists():
        files = [path.relative_to(staged) for path in staged.rglob("*") if path.is_file()]
        if all(
            (folder / name).is_file() and file_digest(folder / name) == file_digest(staged / name) for name in files
        ):
            return
        folder.rename(discarded)
    folder.parent.mkdir(parents=True, exist_ok=True)
    staged.rename(folder)


def _pinned(folder: Path, gates: list[GateResult], pins: dict[str, Pin], update_lock: bool) -> Released:
    """Pin the release unless a published one is pinned, and warn of that and of anything that changed side."""
    name, release_id = folder.parent.name, folder.name
    before = pins.get(name)
    if before and before.release == release_id:
        return Released(folder, release_id, gates)
    earlier = folder.with_name(before.release) if before and before.release else None
    moved = _moved_since(earlier, folder) if earlier else ()
    is_pinned = not (before and before.repo) or update_lock
    if is_pinned:
        pins[name] = Pin(release=release_id)
    warnings: list[Message] = []
    if moved:
        cause = f"{len(moved):,} group(s) or row(s) changed side since the release that was pinned: {list_some(moved)}."
        warnings.append(
            (cause, " If a model was trained on that one, build again with ", Flag("--extend", str(earlier)))
        )
    if before and not is_pinned:
        cause = f"This build of {name} differs from the published {before.repo}@{before.commit}, which stays pinned "
        publish, update = Command("publish", str(folder)), Flag("--update-lock")
        warnings.append((cause, "until this one is published (", publish, ") or built with ", update, "."))
    return Released(folder, release_id, gates, tuple(warnings), moved, is_pinned)


def _moved_since(earlier: Path, folder: Path) -> tuple[str, ...]:
    try:
        return tuple(map(str, find_moves(read_history(open_folder(earlier)), open_folder(folder)).all))
    except (OpenFarmError, OSError):  # cleaned away, or built on another machine
        return ()
