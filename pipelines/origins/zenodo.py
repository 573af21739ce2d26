"""Downloading the pinned files of a Zenodo record."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import httpx2
from pydantic import BaseModel, Field, ValidationError

from data_contracts.errors import OpenFarmError, describe_invalid
from data_contracts.support.files import file_digest, write_atomically
from data_contracts.support.progress import progress_bar
from pipelines.core.member import Member, content_digest, members_of
from pipelines.origins.http import Checksum, SourceUnavailable, download, get_json, new_client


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
    files: tuple[PinnedFile, ...]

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


class _Metadata(BaseModel):
    access_right: str


class _Listing(BaseModel):
    id: int
    metadata: _Metadata
    files: list[ListedFile]


def list_record(client: httpx2.Client, site: str, record: ZenodoRecord) -> dict[str, ListedFile]:
    url = f"{site.rstrip('/')}/api/records/{record.id}"
    advice = "If you have the files, pass their folder as --source-dir."
    try:
        listing = _Listing.model_validate(get_json(client, url))
    except ValidationError as error:
        raise SourceUnavailable(f"{url} is not a Zenodo record ({describe_invalid(error)}). {advice}") from error
    if listing.id != record.id:
        raise SourceUnavailable(f"{url} answered with record {listing.id}, which is another version. {advice}")
    if listing.metadata.access_right != "open":
        raise SourceUnavailable(f"{url} is {listing.metadata.access_right}, not open. {advice}")
    files = {file.key: file for file in listing.files if "self" in file.links}
    if missing := [file.name for file in record.files if file.name not in files]:
        raise SourceUnavailable(f"{url} no longer lists {', '.join(missing)}. {advice}")
    return files


def download_record(
    record: ZenodoRecord, site: str, folder: Path, wants: Callable[[str], bool], *, allow_unverified: bool
) -> tuple[list[Member], bool]:
    """The wanted members of the record's files, and whether all were verified. Held files cost no request."""
    members: list[Member] = []
    verified = True
    listing: dict[str, ListedFile] = {}
    with new_client() as client:
        for pin in record.files:
            path = folder / pin.name
            # The checksum under which the file was verified, where that is not the pin.
            receipt = folder / f".{pin.name}.md5"
            accepted = {pin.md5, receipt.read_text("ascii", "replace") if receipt.exists() else None}
            if path.is_file() and file_digest(path, "md5") in accepted:
                members += members_of(path, wants)
                continue

            listing = listing or list_record(client, site, record)
            listed = listing[pin.name]
            as_pinned = pin.md5 in (None, listed.md5)
            if not (as_pinned or pin.members_sha256 or allow_unverified):
                raise _changed(record, pin, listed)
            checksum = Checksum("md5", listed.md5, listed.size)
            if not checksum.matches(path):
                path.unlink(missing_ok=True)
                with progress_bar(pin.name, listed.size, "B") as bar:
                    download(client, listed.links["self"], path, checksum, lambda held: bar.update(held - bar.n))
            found = members_of(path, wants)
            if as_pinned or content_digest(found) == pin.members_sha256:
                write_atomically(receipt, listed.md5)
            elif allow_unverified:
                verified = False
            else:
                path.unlink()
                raise _changed(record, pin, listed)
            members += found
    return members, verified


def _changed(record: ZenodoRecord, pin: PinnedFile, listed: ListedFile) -> OpenFarmError:
    return OpenFarmError(
        f"{pin.name} of Zenodo record {record.id} has changed: its md5 is {listed.md5}, and the pin is {pin.md5}. "
        "Pass --allow-unverified to build from it anyway; the release is then marked as unverified."
    )
