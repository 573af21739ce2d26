"""Presents files as one tree, in which each zip is a folder."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from data_contracts.support.folders import is_system_file
from pipelines.core.cache import Cache
from pipelines.core.member import Member, loose_members, members_of


def is_zip(name: str | Path) -> bool:
    return str(name).lower().endswith(".zip")


def is_unpacked(path: Path) -> bool:
    """Return whether this is a zip with a folder of its name beside it."""
    return is_zip(path) and path.with_suffix("").is_dir()


def members_by_path(files: Mapping[str, Path], wants: Callable[[str], bool], cache: Cache | None) -> list[Member]:
    """Return the files and the wanted members of the zips. `a/b.wav` in `calls.zip` is named `calls/a/b.wav`."""
    members = loose_members((name, path) for name, path in files.items() if not is_zip(name))
    for name in filter(is_zip, files):
        for member in members_of(files[name], wants, cache):
            inner = [part for part in str(member.inner).replace("\\", "/").split("/") if part not in ("", ".")]
            if not any(map(is_system_file, inner)):
                members.append(replace(member, name="/".join([name[: -len(".zip")], *inner])))
    return members
