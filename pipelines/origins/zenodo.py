"""Lists a Zenodo record, and downloads the files that a built-in source pins in it."""

from dataclasses import dataclass
from pathlib import Path

import httpx2
from filelock import FileLock
from pydantic import AliasPath, BaseModel, Field, ValidationError

from data_contracts.errors import Flag, OpenFarmError, describe_invalid
from data_contracts.support.files import file_digest, write_atomically
from pipelines.core.member import Member, content_digest, members_of
from pipelines.origins.http import Checksum, SourceUnavailable, get_json, new_client
from pipelines.origins.licenses import save_license, saved_license
from pipelines.origins.local import check_copy
from pipelines.origins.origin import ACCEPT_FILE, Request, Sites, SourceFiles
from pipelines.origins.origin import PinnedFile as PinnedFile
from pipelines.origins.remote import ListedFile, Listing, RemoteOrigin

_USE_A_COPY = (" If you have the files, pass their folder as ", Flag("--source-dir"), ".")


class _ApiFile(BaseModel):
    key: str
    size: int
    checksum: str = Field(pattern=r"^md5:[0-9a-f]{32}$")
    links: dict[str, str]


class _ApiRecord(BaseModel):
    id: int
    access_right: str = Field(validation_alias=AliasPath("metadata", "access_right"))
    license: str = Field(default="", validation_alias=AliasPath("metadata", "license", "id"))
    files: list[_ApiFile]


@dataclass(frozen=True)
class ZenodoRecord(RemoteOrigin):
    id: int
    files: tuple[PinnedFile, ...] = ()

    listing_name = "Zenodo's listing"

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

    def list_files(self, client: httpx2.Client, sites: Sites) -> Listing:
        url = f"{sites.zenodo.rstrip('/')}/api/records/{self.id}"
        try:
            record = _ApiRecord.model_validate(get_json(client, url))
        except ValidationError as error:
            raise SourceUnavailable(
                f"{url} is not a Zenodo record ({describe_invalid(error)}).", *_USE_A_COPY
            ) from error
        if record.id != self.id and not self.files:
            raise OpenFarmError(
                f"{self.id} stands for all versions of a Zenodo record, so its files could change. Name one version: "
                f"for the latest, write zenodo = {record.id}."
            )
        if record.id != self.id:
            raise SourceUnavailable(f"{url} answered with record {record.id}, which is another version.", *_USE_A_COPY)
        if record.access_right != "open":
            raise SourceUnavailable(f"{url} is {record.access_right}, not open.", *_USE_A_COPY)
        listed = {
            file.key: ListedFile(file.key, Checksum("md5", file.checksum.removeprefix("md5:"), file.size), link)
            for file in record.files
            if (link := file.links.get("self"))
        }
        if missing := [pin.name for pin in self.files if pin.name not in listed]:
            raise SourceUnavailable(f"{url} no longer lists {', '.join(missing)}.", *_USE_A_COPY)
        return Listing(files=list(listed.values()), license=record.license)

    def find_copy(self, request: Request, source_dir: Path) -> SourceFiles:
        return check_copy(request, source_dir, self.files)

    def download(self, request: Request, downloads: Path, sites: Sites) -> SourceFiles:
        """Return the wanted members of the pinned files. A file that was verified before costs no request."""
        folder = downloads / request.dataset
        folder.mkdir(parents=True, exist_ok=True)
        members: list[Member] = []
        verified = True
        listing: Listing | None = None
        with FileLock(folder / ".guard"), new_client() as client:
            for pin in self.files:
                path = folder / pin.name
                # The receipt holds the MD5 under which the file was verified, which need not be the pinned one.
                receipt = folder / f".{pin.name}.md5"
                accepted = {pin.md5, receipt.read_text("ascii", "replace") if receipt.exists() else None}
                if path.is_file() and file_digest(path, "md5") in accepted:
                    members += members_of(path, request.wants, request.cache)
                    continue

                listing = listing or self.list_files(client, sites)
                listed = next(file for file in listing.files if file.path == pin.name)
                as_pinned = pin.md5 in (None, listed.checksum.digest)
                if not (as_pinned or pin.members_sha256 or request.allow_unverified):
                    raise self._changed(pin, listed)
                if not listed.checksum.matches(path):
                    path.unlink(missing_ok=True)
                    self.fetch(client, listed, path)
                save_license(folder, listing.license)
                found = members_of(path, request.wants, request.cache)
                if as_pinned or content_digest(found) == pin.members_sha256:
                    write_atomically(receipt, listed.checksum.digest)
                elif request.allow_unverified:
                    verified = False
                else:
                    path.unlink()
                    raise self._changed(pin, listed)
                members += found
        against = "the pinned checksums" if all(pin.md5 for pin in self.files) else self.listing_name
        check = f"verified against {against}" if verified else "NOT verified: Zenodo's files differ from the pins"
        return SourceFiles(members, check, verified, stated_license=saved_license(folder))

    def _changed(self, pin: PinnedFile, listed: ListedFile) -> OpenFarmError:
        return OpenFarmError(
            f"{pin.name} of Zenodo record {self.id} has changed: its md5 is {listed.checksum.digest}, and the pin is "
            f"{pin.md5}. ",
            *ACCEPT_FILE,
        )
