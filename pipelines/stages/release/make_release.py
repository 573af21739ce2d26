"""The one way to make a release: stage it, run the gates on the staged files, rename it, pin it."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from data_contracts.errors import Command, Flag, Message, OpenFarmError, list_some
from data_contracts.releases.lock import Pin, editing_pins
from data_contracts.releases.manifest import CARD_FILE, MANIFEST_FILE, Manifest, SplitInfo, seal
from data_contracts.releases.release import open_folder
from data_contracts.support.files import file_digest
from data_contracts.support.settings import release_folder
from pipelines.core.cache import Cache, Prepared
from pipelines.core.draft import Draft, Item
from pipelines.core.home import Home
from pipelines.leakage.gates import GateResult, GatesFailed, run_gates
from pipelines.leakage.history import read_history
from pipelines.leakage.moves import find_moves
from pipelines.stages.release.card import write_card
from pipelines.stages.release.shards import write_split

_SUFFIXES = {b"RI": "wav", b"\x89P": "png", b"\xff\xd8": "jpg"}


@dataclass(frozen=True)
class Released:
    folder: Path
    release_id: str
    gates: list[GateResult]
    warnings: tuple[Message, ...] = ()
    moved: tuple[str, ...] = ()
    """What changed side since the release that was pinned."""
    is_pinned: bool = True
    """False where the lock file keeps a published release."""


def make_release(
    draft: Draft, home: Home, lock_path: Path, *, update_lock: bool = False, cache_key: str | None = None
) -> Released:
    """A release that was made under the same `cache_key` goes through the gates again, but is not written again."""
    name = draft.contract.name
    with home.guard():
        if existing := _existing(name, home, cache_key):
            with editing_pins(lock_path) as pins:
                return _pinned(*existing, pins, update_lock)
    home.work.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=home.work, ignore_cleanup_errors=True) as scratch:
        staged = Path(scratch, name)
        folder = release_folder(home.root, name, _stage(draft, home.cache, staged))
        if cache_key:
            home.cache.put(cache_key, Prepared({"release": folder.name}))
        with home.guard():
            gates = run_gates(open_folder(staged))
            if not all(gate.passed for gate in gates):
                raise GatesFailed(f"{name} was not released, as it", gates)
            with editing_pins(lock_path) as pins:
                _move_into_place(staged, folder, Path(scratch, "damaged"))
                return _pinned(folder, gates, pins, update_lock)


def _existing(name: str, home: Home, cache_key: str | None) -> tuple[Path, list[GateResult]] | None:
    """None also if it was cleaned away or damaged: writing it again mends both."""
    if cache_key and (stored := home.cache.get(cache_key)):
        folder = release_folder(home.root, name, str(stored.values["release"]))
        with suppress(OpenFarmError):
            gates = run_gates(open_folder(folder))
            if all(gate.passed for gate in gates):
                return folder, gates
    return None


def _stage(draft: Draft, cache: Cache, folder: Path) -> str:
    (folder / "data").mkdir(parents=True)
    shards = {
        split: write_split(folder, split, draft.contract, _rows(items, cache)) for split, items in draft.splits.items()
    }
    (folder / CARD_FILE).write_bytes(write_card(draft).encode())
    files = {name: _flush_and_hash(folder / name) for name in chain([CARD_FILE], *shards.values())}
    manifest = Manifest(
        contract=draft.contract,
        source=draft.source,
        recipe=draft.recipe,
        sides=draft.sides,
        folds=draft.folds,
        merged=draft.merged,
        absent=tuple(draft.absent),
        rows_in=draft.rows_in,
        dropped=tuple(sorted(draft.dropped, key=lambda drop: (drop.reason, drop.source_path, drop.detail))),
        near_copies=draft.near_copies,
        splits={split: SplitInfo(rows=len(draft.splits[split]), files=tuple(names)) for split, names in shards.items()},
        files=files,
    )
    (folder / MANIFEST_FILE).write_bytes(seal(manifest))
    return _flush_and_hash(folder / MANIFEST_FILE)


def _flush_and_hash(path: Path) -> str:
    with path.open("rb+") as file:
        os.fsync(file.fileno())
    return file_digest(path)


def _rows(items: list[Item], cache: Cache) -> Iterator[dict[str, Any]]:
    for item in items:
        media = cache.require(item.cache_key).media if item.cache_key else {}
        files = {column: {"bytes": data, "path": f"{item.id}.{_SUFFIXES[data[:2]]}"} for column, data in media.items()}
        yield {**item.values, **files}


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
    """Pin the release, or say why not, and what changed side."""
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
