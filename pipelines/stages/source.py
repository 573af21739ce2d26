"""The source stage: get a source's files, and establish that they are the pinned ones."""

from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from data_contracts.errors import OpenFarmError, UsageError
from pipelines.core.member import Member, loose_members
from pipelines.origins.local import find_local
from pipelines.origins.mendeley import download_dataset
from pipelines.origins.zenodo import ZenodoRecord, download_record
from pipelines.sources.samples import SAMPLES
from pipelines.sources.source import OwnFiles, Source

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
    warnings: tuple[str, ...] = ()


def download_source(
    source: Source, downloads: Path, zenodo_url: str, mendeley_url: str, allow_unverified: bool
) -> SourceFiles:
    origin = source.origin
    if isinstance(origin, OwnFiles):
        return SourceFiles(loose_members(origin.paths.items()), "your own, taken as they are", warnings=origin.warnings)
    folder = downloads / source.name
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".guard"):
        if not isinstance(origin, ZenodoRecord):
            members = download_dataset(origin, mendeley_url, folder, source.wants)
            return SourceFiles(members, f"verified against the listing of Mendeley Data version {origin.version}")
        members, verified = download_record(origin, zenodo_url, folder, source.wants, allow_unverified=allow_unverified)
    if not verified:
        return SourceFiles(members, "NOT verified: Zenodo's files differ from the pins", verified=False)
    against = "the pinned checksums" if all(pin.md5 for pin in origin.files) else "Zenodo's listing"
    return SourceFiles(members, f"verified against {against}")


def read_source_dir(source: Source, source_dir: Path, allow_unverified: bool) -> SourceFiles:
    pins = source.origin.files if isinstance(source.origin, ZenodoRecord) else ()
    members, match = find_local(source_dir, source.name, pins, source.wants)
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


def generate_sample(source: Source, folder: Path) -> SourceFiles:
    if source.name not in SAMPLES:
        raise UsageError(f"{source.name} has no synthetic sample. --sample is for: {', '.join(SAMPLES)}.")
    folder.mkdir(parents=True, exist_ok=True)
    SAMPLES[source.name](folder)
    members = read_source_dir(source, folder, allow_unverified=True).members
    return SourceFiles(members, "a SYNTHETIC sample, generated just now", verified=False, synthetic=True)
