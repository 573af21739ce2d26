"""The one way to make a release: stage it, run the gates on the staged files, rename it, pin it."""

import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from data_contracts.errors import OpenFarmError, list_some
from data_contracts.releases.lock import Pin, editing_pins
from data_contracts.releases.manifest import CARD_FILE, MANIFEST_FILE, Manifest, SplitInfo, seal
from data_contracts.releases.release import open_folder
from data_contracts.support.files import file_digest, sha256
from data_contracts.support.settings import release_folder
from pipelines.core.cache import Cache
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
    warning: str | None
    moved: tuple[str, ...] = ()
    """What changed side since the release that was pinned."""
    is_pinned: bool = True
    """False where the lock file keeps a published release."""


def make_release(draft: Draft, home: Home, lock_path: Path, *, update_lock: bool = False) -> Released:
    name = draft.contract.name
    home.work.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=home.work, ignore_cleanup_errors=True) as scratch:
        staged = Path(scratch, name)
        release_id = _stage(draft, home.cache, staged)
        folder = release_folder(home.root, name, release_id)
        with home.guard():
            gates = run_gates(open_folder(staged))
            if not all(gate.passed for gate in gates):
                raise GatesFailed(f"{name} was not released, as it", gates)
            with editing_pins(lock_path) as pins:
                _move_into_place(staged, folder, Path(scratch, "damaged"))
                before = pins.get(name)
                warning = _pin(pins, name, folder, update_lock)
    if not before or before.release in (None, release_id):
        return Released(folder, release_id, gates, warning, is_pinned=warning is None)
    earlier = folder.with_name(str(before.release))
    moved = _moved_since(earlier, folder)
    warnings = [warning] if warning else []
    if moved:
        warnings.append(
            f"{len(moved):,} group(s) or row(s) changed side since the release that was pinned: {list_some(moved)}. "
            f"If a model was trained on that one, build again with --extend {earlier}"
        )
    return Released(folder, release_id, gates, " ".join(warnings) or None, moved, is_pinned=warning is None)


def _stage(draft: Draft, cache: Cache, folder: Path) -> str:
    shards = {
        split: write_split(folder, split, draft.contract, _rows(items, cache)) for split, items in draft.splits.items()
    }
    (folder / CARD_FILE).write_bytes(write_card(draft).encode())
    files = [CARD_FILE, *(name for names in shards.values() for name in names)]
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
        files={name: file_digest(folder / name) for name in files},
    )
    data = seal(manifest)
    (folder / MANIFEST_FILE).write_bytes(data)
    for name in [*files, MANIFEST_FILE]:
        with (folder / name).open("rb+") as file:
            os.fsync(file.fileno())
    return sha256(data)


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


def _pin(pins: dict[str, Pin], name: str, folder: Path, update_lock: bool) -> str | None:
    """Pin the release, or say why not."""
    current = pins.get(name)
    if current and current.release == folder.name:
        return None
    if current and current.repo and not update_lock:
        return (
            f"This build of {name} differs from the published {current.repo}@{current.commit}, which stays pinned "
            f"until this one is published (`python -m pipelines publish {folder}`) or built with --update-lock."
        )
    pins[name] = Pin(release=folder.name)
    return None


def _moved_since(earlier: Path, folder: Path) -> tuple[str, ...]:
    try:
        return tuple(map(str, find_moves(read_history(open_folder(earlier)), open_folder(folder)).all))
    except (OpenFarmError, OSError):  # cleaned away, or built on another machine
        return ()
