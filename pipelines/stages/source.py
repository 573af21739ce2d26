"""Gets a source's files from its origin, from a folder or from the generator of samples. This is the first stage."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from data_contracts.errors import Flag, Message, OpenFarmError, UsageError
from data_contracts.releases.manifest import Drop
from data_contracts.tables.table import MissingColumn
from pipelines.core.cache import Cache
from pipelines.core.member import Member
from pipelines.core.record import Record
from pipelines.origins.http import SourceUnavailable, WrongContent
from pipelines.origins.local import NotThisSource
from pipelines.origins.origin import Request, Sites, SourceFiles
from pipelines.sources.samples import SAMPLES
from pipelines.sources.source import Source

ZENODO_URL = "https://zenodo.org"
MENDELEY_URL = "https://data.mendeley.com"


def download_source(
    source: Source,
    downloads: Path,
    zenodo_url: str,
    mendeley_url: str,
    allow_unverified: bool,
    cache: Cache | None = None,
) -> SourceFiles:
    request = Request(source.name, source.wants, partial(_recognize, source), allow_unverified, cache)
    try:
        files = source.origin.download(request, downloads, Sites(zenodo_url, mendeley_url))
    except (SourceUnavailable, WrongContent) as error:
        raise type(error)(*error.args, *_other_ways(source)) from error
    on_card = source.contract.credit.license
    if files.stated_license in (None, on_card):
        return files
    warning = (
        f"{source.origin.page} gives its licence as {files.stated_license}, but the card of {source.name} will say "
        f"{on_card}. Check which holds before you publish."
    )
    return replace(files, warnings=(*files.warnings, warning))


def read_source_dir(
    source: Source, source_dir: Path, allow_unverified: bool, cache: Cache | None = None
) -> SourceFiles:
    request = Request(source.name, source.wants, partial(_recognize, source), allow_unverified, cache)
    try:
        return source.origin.find_copy(request, source_dir)
    except SourceUnavailable as error:
        if source.origin.is_from_toml:
            raise
        raise SourceUnavailable(*error.args, *_other_ways(source)) from error


def generate_sample(source: Source, folder: Path) -> SourceFiles:
    if source.name not in SAMPLES:
        cause = f"{source.name} has no synthetic sample. "
        raise UsageError(cause, Flag("--sample"), f" is for: {', '.join(SAMPLES)}.")
    folder.mkdir(parents=True, exist_ok=True)
    SAMPLES[source.name](folder)
    members = read_source_dir(source, folder, allow_unverified=True).members
    check = "a SYNTHETIC sample, generated just now"
    return SourceFiles(members, check, verified=False, synthetic=True, is_from_origin=False)


def _other_ways(source: Source) -> Message:
    sample = (" To try the build on synthetic files, pass ", Flag("--sample"), ".") if source.name in SAMPLES else ()
    return (*sample, f" The record's page is {source.origin.page}") if source.origin.page else sample


def _recognize(source: Source, members: list[Member]) -> list[Member]:
    """Return the files that the source's parser uses, and those that it drops if they lie in the same zip or folder."""
    try:
        entries = list(source.parse(members))
    except MissingColumn as error:
        raise NotThisSource(error.fault) from error
    except OpenFarmError as error:
        raise NotThisSource(str(error)) from error
    records = [entry for entry in entries if isinstance(entry, Record)]
    dropped = {entry.source_path: entry for entry in entries if isinstance(entry, Drop)}
    if not records:
        first = next(iter(dropped.values()), None)
        raise NotThisSource(f"{first.source_path}: {first.detail or first.reason}." if first else "")
    used = {member.name for record in records for member in (record.media, record.spectrogram) if member}
    if not used:
        return members  # the source is a table alone
    places = {_zip_or_folder(member) for member in members if member.name in used}
    # The source's pictures that are not crops may have a folder to themselves.
    uncropped = {name for name, item in dropped.items() if item.reason == "not_a_crop"}
    return [
        member
        for member in members
        if member.name in used
        or (member.name in dropped and _zip_or_folder(member) in places)
        or (member.name in uncropped and member.inner is None)
    ]


def _zip_or_folder(member: Member) -> Path | None:
    return member.file if member.inner or not member.file else member.file.parent
