"""Finding a source among files that the user downloaded, zipped or unpacked."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Literal

from data_contracts.catalog import CONTRACTS
from data_contracts.errors import OpenFarmError
from data_contracts.support.files import file_digest
from data_contracts.support.folders import list_files
from pipelines.core.cache import Cache
from pipelines.core.member import Member, content_digest, loose_members, members_of
from pipelines.origins.archives import is_zip
from pipelines.origins.http import SourceUnavailable
from pipelines.origins.zenodo import PinnedFile

Match = Literal["file checksum", "members' checksum", "no checksum", "mismatch"]


class NotThisSource(OpenFarmError):
    """None of the files gives a record. The message says why not."""


def find_local(
    source_dir: Path,
    name: str,
    pins: Sequence[PinnedFile],
    wants: Callable[[str], bool],
    own: Callable[[list[Member]], list[Member]] = list,
    cache: Cache | None = None,
) -> tuple[list[Member], Match]:
    """The source's members in `source_dir/name` or `source_dir`, and how they compare with the pins.

    Where the files are not named as they are pinned, `own` tells the source's members from other datasets'.
    """
    folder, files = source_files(source_dir, name)
    by_name = {path.name.casefold(): path for path in reversed(files)}
    chosen = [by_name[pin.name.casefold()] for pin in pins if pin.name.casefold() in by_name]
    has_checksum = any(pin.md5 for pin in pins)
    with ThreadPoolExecutor() as pool:
        md5s = {path: pool.submit(file_digest, path, "md5") for path in chosen if has_checksum}
        found = {path: members_of(path, wants, cache) for path in chosen}
    members = [member for inside in found.values() for member in inside]
    expected = " and ".join(repr(pin.name) for pin in pins) or 'the "Download All" zip'
    advice = f"Put {expected} there, as downloaded or unpacked."
    if not pins or len(chosen) < len(pins):
        try:
            zips, loose = _under_other_names([path for path in files if path not in chosen], members, wants, own, cache)
        except NotThisSource as error:
            raise SourceUnavailable(
                f"{folder} has no files of {name}. {advice} What is there is not it: {error}"
            ) from error
        found |= zips
        members += [*(member for inside in zips.values() for member in inside), *loose]
    if not members:
        raise SourceUnavailable(f"{folder} has no files of {name}. {advice}")

    if not has_checksum:
        return members, "no checksum"
    by_md5 = {
        md5s[path].result() if path in md5s else file_digest(path, "md5"): inside
        for path, inside in found.items()
        if inside
    }
    if not found and len(members) == 1 and members[0].file:
        by_md5 = {file_digest(members[0].file, "md5"): members}
    if all(pin.md5 in by_md5 for pin in pins):
        return [member for pin in pins for member in by_md5[str(pin.md5)]], "file checksum"
    # The right files may lie in one folder, with extras in others.
    for candidate in [members, *_by_folder(members)]:
        if content_digest(candidate) in {pin.members_sha256 for pin in pins}:
            return candidate, "members' checksum"
    return members, "mismatch"


def source_files(source_dir: Path, name: str) -> tuple[Path, list[Path]]:
    """The folder in which a source is looked for, and its files."""
    if not source_dir.is_dir():
        raise SourceUnavailable(
            f"{source_dir} is not a folder. --source-dir names the folder that holds the downloads."
        )
    folder = source_dir / name if (source_dir / name).is_dir() else source_dir
    return folder, list_files(folder, skip=CONTRACTS.keys() - {name})


def _under_other_names(
    files: list[Path],
    pinned: list[Member],
    wants: Callable[[str], bool],
    own: Callable[[list[Member]], list[Member]],
    cache: Cache | None,
) -> tuple[dict[Path, list[Member]], list[Member]]:
    """Renamed zips, or loose files: whichever holds more, or a zip and its own contents would count twice."""
    loose = loose_members((path.name, path) for path in files if wants(path.name) and not is_zip(path))
    zips = {}
    for path in filter(is_zip, files):
        # A zip that cannot be read may lie beside what was unpacked from it.
        with suppress(*[OpenFarmError] * bool(loose)):
            zips[path] = members_of(path, wants, cache)
    everything = [*pinned, *loose, *(member for inside in zips.values() for member in inside)]
    ours = set(own(everything)) if everything else set()
    loose = [member for member in loose if member in ours]
    zips = {path: kept for path, inside in zips.items() if (kept := [member for member in inside if member in ours])}
    return (zips, []) if len(loose) < max(map(len, zips.values()), default=0) else ({}, loose)


def _by_folder(members: list[Member]) -> list[list[Member]]:
    folders = defaultdict(list)
    for member in members:
        assert member.file
        folders[(member.file, posixpath.dirname(member.inner)) if member.inner else member.file.parent].append(member)
    return list(folders.values())
