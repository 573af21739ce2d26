"""Downloading the files of a Zenodo record: pinned ones, or those that a user chooses from its listing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import httpx2
from pydantic import BaseModel, Field, ValidationError

from data_contracts.errors import OpenFarmError, describe_invalid
from data_contracts.support.files import file_digest, write_atomically
from data_contracts.support.progress import progress_bar
from pipelines.core.cache import Cache
from pipelines.core.member import Member, content_digest, members_of
from pipelines.origins.archives import is_zip
from pipelines.origins.http import Checksum, SourceUnavailable, download, get_json, new_client
from pipelines.origins.licenses import save_license


@dataclass(frozen=True)
class PinnedFile:
    name: str
    md5: str | None = None
    """None where no checksum is known, so that the record's own listing is trusted."""
    members_sha256: str | None = None
    """The `content_digest` of the wanted members, which any repack shares."""


@dataclass(frozen=True)
class ZenodoRecord:
    id: int
    files: tuple[PinnedFile, ...] = ()

    @property
    def page(self) -> str:
        return f"https://zenodo.org/records/{self.id}"

    @property
    def pins(self) -> dict[str, str]:
        checksums = {file.name: f"md5:{file.md5}" for file in self.files if file.md5}
        members = {
            f"members of {file.name}": f"sha256:{file.members_sha256}" for file in self.files if file.members_sha256
        }
        return {"zenodo": str(self.id)} | checksums | members


class ListedFile(BaseModel):
    key: str
    size: int
    checksum: str = Field(pattern=r"^md5:[0-9a-f]{32}$")
    links: dict[str, str]

    @property
    def md5(self) -> str:
        return self.checksum.removeprefix("md5:")


class _License(BaseModel):
    id: str = ""


class _Metadata(BaseModel):
    access_right: str
    license: _License | None = None


class Listing(BaseModel):
    id: int
    metadata: _Metadata
    files: list[ListedFile]

    @property
    def by_name(self) -> dict[str, ListedFile]:
        return {file.key: file for file in self.files if "self" in file.links}

    @property
    def license(self) -> str:
        return self.metadata.license.id if self.metadata.license else ""


def list_record(client: httpx2.Client, site: str, record: ZenodoRecord) -> Listing:
    url = f"{site.rstrip('/')}/api/records/{record.id}"
    advice = "If you have the files, pass their folder as --source-dir."
    try:
        listing = Listing.model_validate(get_json(client, url))
    except ValidationError as error:
        raise SourceUnavailable(f"{url} is not a Zenodo record ({describe_invalid(error)}). {advice}") from error
    if listing.id != record.id and not record.files:
        raise OpenFarmError(
            f"{record.id} stands for all versions of a Zenodo record, so its files could change. Name one version: "
            f"for the latest, write zenodo = {listing.id}."
        )
    if listing.id != record.id:
        raise SourceUnavailable(f"{url} answered with record {listing.id}, which is another version. {advice}")
    if listing.metadata.access_right != "open":
        raise SourceUnavailable(f"{url} is {listing.metadata.access_right}, not open. {advice}")
    if missing := [file.name for file in record.files if file.name not in listing.by_name]:
        raise SourceUnavailable(f"{url} no longer lists {', '.join(missing)}. {advice}")
    return listing


def download_record(
    record: ZenodoRecord,
    site: str,
    folder: Path,
    wants: Callable[[str], bool],
    *,
    allow_unverified: bool,
    cache: Cache | None = None,
) -> tuple[list[Member], bool]:
    """The wanted members of the record's files, and whether all were verified. Held files cost no request."""
    members: list[Member] = []
    verified = True
    listing: Listing | None = None
    with new_client() as client:
        for pin in record.files:
            path = folder / pin.name
            # The checksum under which the file was verified, where that is not the pin.
            receipt = folder / f".{pin.name}.md5"
            accepted = {pin.md5, receipt.read_text("ascii", "replace") if receipt.exists() else None}
            if path.is_file() and file_digest(path, "md5") in accepted:
                members += members_of(path, wants, cache)
                continue

            listing = listing or list_record(client, site, record)
            listed = listing.by_name[pin.name]
            as_pinned = pin.md5 in (None, listed.md5)
            if not (as_pinned or pin.members_sha256 or allow_unverified):
                raise _changed(record, pin, listed)
            _fetch(client, listed, path)
            save_license(folder, listing.license)
            found = members_of(path, wants, cache)
            if as_pinned or content_digest(found) == pin.members_sha256:
                write_atomically(receipt, listed.md5)
            elif allow_unverified:
                verified = False
            else:
                path.unlink()
                raise _changed(record, pin, listed)
            members += found
    return members, verified


def download_chosen(
    record: ZenodoRecord, site: str, folder: Path, choose: Callable[[Sequence[str]], list[str]]
) -> dict[str, Path]:
    """The chosen files by name. Each is kept under its checksum, so that no listed name becomes a path."""
    saved = folder / "listing.json"

    def chosen(listing: Listing) -> list[ListedFile]:
        by_name = listing.by_name
        return [by_name[name] for name in choose(list(by_name))]

    try:
        files = chosen(Listing.model_validate_json(saved.read_bytes()))
    except (FileNotFoundError, ValidationError):
        files = []
    if not files or not all(_checksum(file).matches(folder / _stored_name(file)) for file in files):
        with new_client() as client:
            listing = list_record(client, site, record)
            for file in (files := chosen(listing)):
                _fetch(client, file, folder / _stored_name(file))
        save_license(folder, listing.license)
        write_atomically(saved, listing.model_dump_json())
    return {file.key: folder / _stored_name(file) for file in files}


def _stored_name(file: ListedFile) -> str:
    return file.md5 + ".zip" * is_zip(file.key)


def _checksum(file: ListedFile) -> Checksum:
    return Checksum("md5", file.md5, file.size)


def _fetch(client: httpx2.Client, file: ListedFile, path: Path) -> None:
    if not _checksum(file).matches(path):
        path.unlink(missing_ok=True)
        with progress_bar(file.key, file.size, "B") as bar:
            download(client, file.links["self"], path, _checksum(file), lambda held: bar.update(held - bar.n))


def _changed(record: ZenodoRecord, pin: PinnedFile, listed: ListedFile) -> OpenFarmError:
    return OpenFarmError(
        f"{pin.name} of Zenodo record {record.id} has changed: its md5 is {listed.md5}, and the pin is {pin.md5}. "
        "Pass --allow-unverified to build from it anyway; the release is then marked as unverified."
    )
