"""The source stage: get a source's files, and establish that they are the pinned ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from filelock import FileLock

from data_contracts.errors import OpenFarmError, UsageError
from data_contracts.releases.manifest import Drop
from data_contracts.tables.table import MissingColumn
from pipelines.core.cache import Cache
from pipelines.core.member import Member, loose_members
from pipelines.core.record import Record
from pipelines.intake.files import LOCAL_TABLE, NotInRecord
from pipelines.intake.media_files import name_by_suffix
from pipelines.origins import mendeley, zenodo
from pipelines.origins.archives import is_unpacked, members_by_path
from pipelines.origins.http import SourceUnavailable, WrongContent
from pipelines.origins.licenses import saved_license
from pipelines.origins.local import NotThisSource, find_local, source_files
from pipelines.origins.mendeley import MendeleyDataset
from pipelines.origins.zenodo import ZenodoRecord
from pipelines.sources.samples import SAMPLES
from pipelines.sources.source import PublicFiles, Source, UserFiles

_AS_THEY_ARE = "your own, taken as they are"
ZENODO_URL = "https://zenodo.org"
MENDELEY_URL = "https://data.mendeley.com"
UNVERIFIED_ADVICE = "Pass --allow-unverified to build from them anyway; the release is then marked as unverified."


@dataclass(frozen=True)
class SourceFiles:
    members: list[Member]
    check: str
    """What was checked, for the user. It depends on the route, so it stays out of the release."""
    verified: bool = True
    synthetic: bool = False
    rests_on_counts: bool = False
    """No checksum is known, so the files are verified only if they parse to the expected counts."""
    allow_unverified: bool = False
    as_they_are: bool = False
    """A copy of a user's record. Nothing shows that it is that record, so the release does not say so."""
    warnings: tuple[str, ...] = ()


@dataclass
class _Choice:
    """Chooses among a record's files, and keeps a warning that names the others."""

    choose: Callable[[Sequence[str]], list[str]]
    warnings: tuple[str, ...] = ()

    def __call__(self, listed: Sequence[str]) -> list[str]:
        chosen = self.choose(listed)
        left = set(listed) - set(chosen)
        warning = f"{len(left):,} file(s) of the record are not under table or media, and are not read: "
        self.warnings = (f"{warning}{name_by_suffix(left)}.",) if left else ()
        return chosen


def download_source(
    source: Source,
    downloads: Path,
    zenodo_url: str,
    mendeley_url: str,
    allow_unverified: bool,
    cache: Cache | None = None,
) -> SourceFiles:
    origin = source.origin
    if isinstance(origin, UserFiles):
        return SourceFiles(loose_members(origin.paths.items()), _AS_THEY_ARE, warnings=origin.warnings)
    record = origin.record if isinstance(origin, PublicFiles) else origin
    folder = downloads / source.name
    if isinstance(origin, PublicFiles):
        folder /= "-".join(*record.pins.items())  # the user may name another record tomorrow
    folder.mkdir(parents=True, exist_ok=True)
    site = zenodo_url if isinstance(record, ZenodoRecord) else mendeley_url
    try:
        with FileLock(folder / ".guard"):
            files = _download(source, record, site, folder, allow_unverified, cache)
    except (SourceUnavailable, WrongContent) as error:
        raise type(error)(f"{error} {_other_ways(source, record)}") from error
    if isinstance(origin, PublicFiles):
        files = replace(files, members=files.members + _own_tables(origin))
    stated, ours = saved_license(folder), source.contract.credit.license
    if stated in (None, ours):
        return files
    warning = (
        f"{record.page} gives its licence as {stated}, but the card of {source.name} will say {ours}. "
        "Check which holds before you publish."
    )
    return replace(files, warnings=(*files.warnings, warning))


def _other_ways(source: Source, record: ZenodoRecord | MendeleyDataset) -> str:
    sample = "To try the build on synthetic files, pass --sample. " if source.name in SAMPLES else ""
    return f"{sample}The record's page is {record.page}"


def _download(
    source: Source,
    record: ZenodoRecord | MendeleyDataset,
    site: str,
    folder: Path,
    allow_unverified: bool,
    cache: Cache | None,
) -> SourceFiles:
    against = "Zenodo's listing"
    if isinstance(record, MendeleyDataset):
        against = f"the listing of Mendeley Data version {record.version}"
    if isinstance(source.origin, PublicFiles):
        choice = _Choice(source.origin.choose)
        if isinstance(record, MendeleyDataset):
            paths = mendeley.download_chosen(record, site, folder, choice)
        else:
            paths = zenodo.download_chosen(record, site, folder, choice)
        members = members_by_path(paths, source.wants, cache)
        return SourceFiles(members, f"verified against {against}", warnings=choice.warnings)
    if isinstance(record, MendeleyDataset):
        return SourceFiles(mendeley.download_dataset(record, site, folder, source.wants), f"verified against {against}")
    members, verified = zenodo.download_record(
        record, site, folder, source.wants, allow_unverified=allow_unverified, cache=cache
    )
    if not verified:
        return SourceFiles(members, "NOT verified: Zenodo's files differ from the pins", verified=False)
    against = "the pinned checksums" if all(pin.md5 for pin in record.files) else "Zenodo's listing"
    return SourceFiles(members, f"verified against {against}")


def read_source_dir(
    source: Source, source_dir: Path, allow_unverified: bool, cache: Cache | None = None
) -> SourceFiles:
    if isinstance(source.origin, PublicFiles):
        return _copy_of_record(source, source.origin, source_dir, cache)
    pins = source.origin.files if isinstance(source.origin, ZenodoRecord) else ()
    try:
        members, match = find_local(source_dir, source.name, pins, source.wants, partial(_own_members, source), cache)
    except SourceUnavailable as error:
        if isinstance(source.origin, UserFiles):
            raise
        raise SourceUnavailable(f"{error} {_other_ways(source, source.origin)}") from error
    if match == "no checksum":
        check = "no checksum is known, so the expected counts are checked"
        return SourceFiles(members, check, rests_on_counts=True, allow_unverified=allow_unverified)
    if match != "mismatch":
        return SourceFiles(members, f"verified against the pinned {match}")
    if allow_unverified:
        return SourceFiles(members, "NOT verified: the files differ from the pins", verified=False)
    expected = " and ".join(f"{pin.name!r} (md5 {pin.md5})" for pin in pins)
    raise OpenFarmError(
        f"The {len(members):,} file(s) of {source.name} in {source_dir} match no pinned checksum. "
        f"Supply {expected}, exactly as downloaded. {UNVERIFIED_ADVICE}"
    )


def _copy_of_record(source: Source, origin: PublicFiles, source_dir: Path, cache: Cache | None) -> SourceFiles:
    folder, files = source_files(source_dir, source.name)
    paths = {path.relative_to(folder).as_posix(): path for path in files}
    # A zip that was unpacked beside itself would count twice.
    paths = {name: path for name, path in paths.items() if not is_unpacked(path)}
    choice = _Choice(origin.choose)
    try:
        members = members_by_path({name: paths[name] for name in choice(list(paths))}, source.wants, cache)
        origin.read(members)
    except NotInRecord as error:
        raise SourceUnavailable(
            f"{folder} has no files of {source.name}. {error} Put the files of {origin.record.page} there."
        ) from error
    return SourceFiles(members + _own_tables(origin), _AS_THEY_ARE, as_they_are=True, warnings=choice.warnings)


def _own_tables(origin: PublicFiles) -> list[Member]:
    return loose_members((f"{LOCAL_TABLE} {number}", path) for number, path in enumerate(origin.local_tables, 1))


def _own_members(source: Source, members: list[Member]) -> list[Member]:
    """Of a folder that may hold other datasets too, what lies with the files that this source's parser can use."""
    try:
        entries = list(source.parse(members))
    except MissingColumn as error:
        raise NotThisSource(error.fault) from error
    except OpenFarmError as error:
        raise NotThisSource(str(error)) from error
    records = [entry for entry in entries if isinstance(entry, Record)]
    dropped = {entry.source_path: entry for entry in entries if isinstance(entry, Drop)}
    if not records:
        raise NotThisSource(" ".join(f"{name}: {item.detail or item.reason}." for name, item in [*dropped.items()][:1]))
    used = {member.name for record in records for member in (record.media, record.spectrogram) if member}
    if not used:
        return members  # a table alone
    places = {_place_of(member) for member in members if member.name in used}
    # The source's own pictures that are no crops may have a folder to themselves.
    uncropped = {name for name, item in dropped.items() if item.reason == "not_a_crop"}
    return [
        member
        for member in members
        if member.name in used
        or (member.name in dropped and _place_of(member) in places)
        or (member.name in uncropped and member.inner is None)
    ]


def _place_of(member: Member) -> Path | None:
    """Its zip or its folder."""
    return member.file if member.inner or not member.file else member.file.parent


def generate_sample(source: Source, folder: Path) -> SourceFiles:
    if source.name not in SAMPLES:
        raise UsageError(f"{source.name} has no synthetic sample. --sample is for: {', '.join(SAMPLES)}.")
    folder.mkdir(parents=True, exist_ok=True)
    SAMPLES[source.name](folder)
    members = read_source_dir(source, folder, allow_unverified=True).members
    return SourceFiles(members, "a SYNTHETIC sample, generated just now", verified=False, synthetic=True)
