"""Finds a source among files that the user downloaded, zipped or unpacked, and compares it with the pins."""

import posixpath
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from data_contracts.catalog import CONTRACTS
from data_contracts.errors import Flag, OpenFarmError
from data_contracts.support.files import file_digest
from data_contracts.support.folders import list_files
from pipelines.core.member import Member, content_digest, loose_members, members_of
from pipelines.origins.archives import is_zip
from pipelines.origins.http import SourceUnavailable
from pipelines.origins.origin import ACCEPT_FILES, PinnedFile, Request, SourceFiles


class NotThisSource(OpenFarmError):
    """Says why the source's parser makes no record of any file."""


def check_copy(request: Request, source_dir: Path, pins: Sequence[PinnedFile]) -> SourceFiles:
    """Return the source's files from `source_dir`. Refuse any that differ from the pins, unless that is allowed."""
    folder, files = files_in_source_dir(source_dir, request.dataset)
    by_name = {path.name.casefold(): path for path in reversed(files)}
    named = [by_name[pin.name.casefold()] for pin in pins if pin.name.casefold() in by_name]
    has_checksum = any(pin.md5 for pin in pins)
    with ThreadPoolExecutor() as pool:  # to hash a large zip while it is being inflated
        md5s = {path: pool.submit(file_digest, path, "md5") for path in named if has_checksum}
        found = {path: members_of(path, request.wants, request.cache) for path in named}
    members = [member for inside in found.values() for member in inside]
    expected = " and ".join(repr(pin.name) for pin in pins) or 'the "Download All" zip'
    not_found = f"{folder} has no files of {request.dataset}. Put {expected} there, as downloaded or unpacked."
    if not pins or len(named) < len(pins):
        try:
            zips, loose = _under_other_names(request, [path for path in files if path not in named], members)
        except NotThisSource as error:
            raise SourceUnavailable(f"{not_found} What is there is not it: {error}") from error
        found |= zips
        members += [*(member for inside in zips.values() for member in inside), *loose]
    if not members:
        raise SourceUnavailable(not_found)

    if not has_checksum:
        check = "no checksum is known, so the expected counts are checked"
        return SourceFiles(members, check, rests_on_counts=True, allow_unverified=request.allow_unverified)
    by_md5 = {
        md5s[path].result() if path in md5s else file_digest(path, "md5"): inside
        for path, inside in found.items()
        if inside
    }
    if not found and len(members) == 1 and members[0].file:
        by_md5 = {file_digest(members[0].file, "md5"): members}
    if all(pin.md5 in by_md5 for pin in pins):
        members = [member for pin in pins for member in by_md5[str(pin.md5)]]
        return SourceFiles(members, "verified against the pinned file checksum")
    # The right files may lie in one folder, with extras in others.
    for candidate in [members, *_by_folder(members)]:
        if content_digest(candidate) in {pin.members_sha256 for pin in pins}:
            return SourceFiles(candidate, "verified against the pinned members' checksum")
    if request.allow_unverified:
        return SourceFiles(members, "NOT verified: the files differ from the pins", verified=False)
    expected = " and ".join(f"{pin.name!r} (md5 {pin.md5})" for pin in pins)
    raise OpenFarmError(
        f"The {len(members):,} file(s) of {request.dataset} in {source_dir} match no pinned checksum. "
        f"Supply {expected}, exactly as downloaded. ",
        *ACCEPT_FILES,
    )


def files_in_source_dir(source_dir: Path, dataset: str) -> tuple[Path, list[Path]]:
    """Return the folder `source_dir/dataset` if there is one, or else `source_dir`, with the files in it."""
    if not source_dir.is_dir():
        cause = f"{source_dir} is not a folder. "
        raise SourceUnavailable(cause, Flag("--source-dir"), " names the folder that holds the downloads.")
    folder = source_dir / dataset if (source_dir / dataset).is_dir() else source_dir
    return folder, list_files(folder, skip=CONTRACTS.keys() - {dataset})


def _under_other_names(
    request: Request, files: list[Path], pinned: list[Member]
) -> tuple[dict[Path, list[Member]], list[Member]]:
    """Return either the source's renamed zips or its loose files, whichever hold more, so that none counts twice."""
    loose = loose_members((path.name, path) for path in files if request.wants(path.name) and not is_zip(path))
    zips = {}
    for path in filter(is_zip, files):
        try:
            zips[path] = members_of(path, request.wants, request.cache)
        except OpenFarmError:
            if not loose:  # a zip that cannot be read may lie beside what was unpacked from it
                raise
    everything = [*pinned, *loose, *(member for inside in zips.values() for member in inside)]
    recognized = set(request.recognize(everything)) if everything else set()
    loose = [member for member in loose if member in recognized]
    zips = {path: [member for member in inside if member in recognized] for path, inside in zips.items()}
    return (zips, []) if len(loose) < max(map(len, zips.values()), default=0) else ({}, loose)


def _by_folder(members: list[Member]) -> list[list[Member]]:
    folders = defaultdict(list)
    for member in members:
        assert member.file
        folders[(member.file, posixpath.dirname(member.inner)) if member.inner else member.file.parent].append(member)
    return list(folders.values())
