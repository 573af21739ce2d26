"""Runs `clean`, which lists what can be made again and then removes it."""

import argparse
import json
import os
import shutil
import uuid
from collections.abc import Collection
from pathlib import Path

from data_contracts.releases.lock import read_pins
from data_contracts.support import settings
from data_contracts.support.console import confirm, format_table, say
from pipelines.core.home import Home


def run(args: argparse.Namespace) -> int:
    home = Home(settings.home())
    shown = _removable(home, args.downloads)
    if not shown:
        print(f"Nothing to remove in {home.root}.")
        return 0
    sizes = {path: _megabytes(path, without=shown.keys() - {path}) for path in shown}
    print(format_table(["What", "MB", "Folder"], ([what, f"{sizes[path]:,.1f}", path] for path, what in shown.items())))
    if not (args.yes or confirm("Remove these?")):
        say("Nothing was removed. Pass --yes to remove these.")
        return 0

    with home.guard():
        # A build may have pinned a release since the list was shown.
        removable = [path for path in _removable(home, args.downloads) if path in shown]
        for path in removable:
            # Out of sight first, so that an interruption leaves no half of a release.
            home.work.mkdir(exist_ok=True)
            if path != home.work:
                path.rename(home.work / uuid.uuid4().hex)
        shutil.rmtree(home.work, ignore_errors=True)
    if os.environ.get("DAGSTER_HOME"):
        _show_in_dagster(home)
    print(f"Freed {sum(sizes[path] for path in removable):,.1f} MB.")
    return 0


def _removable(home: Home, downloads: bool) -> dict[Path, str]:
    # Those inside the cache come first, as they are moved away before it is.
    folders = {
        home.cache.folder / "embeddings": "cached embeddings, which may take hours to compute again",
        home.cache.folder / "baselines": "cached answers of the baselines",
        home.cache.folder: "cached media",
        home.work: "work files",
    }
    if downloads:
        folders[home.downloads] = "downloaded sources"
    locks = (settings.lock_path(), settings.lock_path(sample=True))
    pinned = {pin.release for lock in locks for pin in read_pins(lock).values()}
    for release in sorted(home.root.glob(f"releases/*/{'[0-9a-f]' * 64}")):
        if release.name not in pinned and not _is_needed_by_a_run(home, release.name):
            folders[release] = "release that is not in the lock file"
            folders[home.scores_of(release.name)] = "its scores"
    return {path: what for path, what in folders.items() if path.is_dir() and any(path.iterdir())}


def _is_needed_by_a_run(home: Home, release_id: str) -> bool:
    """Return whether a saved run was made on this release, and so needs it to resume or to be reported."""
    noted = [Path(os.fsdecode(note.read_bytes()).strip("\r\n")) for note in home.used.glob(f"{release_id[:16]}*/*")]
    for folder in {*noted, *home.root.glob("runs/*")}:
        if folder.resolve().is_relative_to(home.scores_of(release_id).resolve()):
            continue
        try:
            datasets = [task["dataset"] for task in json.loads((folder / "run.json").read_bytes())["tasks"]]
            parts = [part for whole in datasets for part in [whole, *whole.get("parts", ())]]
            if any(part.get("release") == release_id for part in parts):
                return True
        except (FileNotFoundError, NotADirectoryError):
            continue
        except (OSError, ValueError, KeyError, TypeError):
            if folder in noted:  # it did need the release, and may be mended
                return True
    return False


def _show_in_dagster(home: Home) -> None:
    from pipelines.orchestration.instance import forget_removed, shared_instance  # slow to import

    with shared_instance() as instance:
        if instance:
            forget_removed(instance, home)


def _megabytes(folder: Path, without: Collection[Path]) -> float:
    parts = (part for part in folder.iterdir() if part not in without)
    return sum(path.stat().st_size for part in parts for path in (part, *part.rglob("*")) if path.is_file()) / 1e6
