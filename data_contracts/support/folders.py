"""Lists the files of a user's folder, and matches their paths against globs."""

import os
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

_SYSTEM_NAMES = ("thumbs.db", "desktop.ini", "__pycache__", "lost+found", "$recycle.bin", "system volume information")


def is_system_file(name: str) -> bool:
    """Return whether a file or folder is hidden, or one that file managers and spreadsheets leave beside real ones."""
    return name.startswith((".", "~$", "__MACOSX")) or name.lower() in _SYSTEM_NAMES


def list_files(folder: Path, skip: Collection[str] = (), *, with_aliases: bool = False) -> list[Path]:
    """Return the files at any depth, shallowest first, without system files or the direct subfolders named in `skip`.

    Linked folders are followed, unless they lead back up. A link to a folder that is listed anyway gives its files a
    second path only `with_aliases`. A folder that cannot be opened raises an `OSError`.
    """
    files = []
    waiting: list[tuple[Path, tuple[Path, ...]]] = [(folder, (folder.resolve(),))]
    while waiting:
        parent, real_parents = waiting.pop()
        with os.scandir(parent) as entries:
            for entry in entries:
                if is_system_file(entry.name):
                    continue
                path = parent / entry.name
                if not (path.is_dir() if entry.is_symlink() else entry.is_dir()):
                    files.append(path)
                elif not (parent == folder and entry.name in skip):
                    real = path.resolve()
                    leads_back = any(above.is_relative_to(real) for above in real_parents)
                    is_alias = entry.is_symlink() and _is_listed(real, real_parents[0], skip)
                    if not leads_back and (with_aliases or not is_alias):
                        waiting.append((path, (*real_parents, real)))
    return sorted(files, key=lambda path: (len(path.parts), str(path)))


def _is_listed(real: Path, top: Path, skip: Collection[str]) -> bool:
    inside = real.relative_to(top).parts if real.is_relative_to(top) else ()
    return bool(inside) and inside[0] not in skip and not any(map(is_system_file, inside))


def matches_glob(parts: Sequence[str], glob: Sequence[str]) -> bool:
    """Match a path as a shell does: `*` stays inside one folder, and `**` spans any number of them."""
    reached = {0}
    for pattern in glob:
        if pattern == "**":
            reached = set(range(min(reached, default=len(parts) + 1), len(parts) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(parts) and fnmatchcase(parts[at], pattern)}
    return len(parts) in reached
