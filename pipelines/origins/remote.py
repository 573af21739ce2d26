"""Downloads from any origin that can list its files and fetch one."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from posixpath import basename

import httpx2
from filelock import FileLock
from pydantic import BaseModel, ValidationError

from data_contracts.support.files import write_atomically
from data_contracts.support.folders import is_system_file
from data_contracts.support.progress import progress_bar
from pipelines.core.member import Member
from pipelines.origins import http
from pipelines.origins.archives import is_zip
from pipelines.origins.licenses import save_license, saved_license
from pipelines.origins.local import check_copy
from pipelines.origins.origin import Origin, Request, Sites, SourceFiles


@dataclass(frozen=True)
class ListedFile:
    path: str
    checksum: http.Checksum
    url: str
    fallback_url: str | None = None

    @property
    def stored_name(self) -> str:
        """Return a name made from the checksum, so that a repeat is fetched once and no site chooses our paths."""
        return self.checksum.digest + (".zip" if is_zip(self.path) else "")


def fetch_file(client: httpx2.Client, file: ListedFile, target: Path) -> None:
    with progress_bar(file.path, file.checksum.size or 0, "B") as bar:
        http.download(client, file.url, target, file.checksum, lambda held: bar.update(held - bar.n))


class Listing(BaseModel):
    files: list[ListedFile]
    license: str = ""


class RemoteOrigin(Origin):
    """Supplies files from the web. A subclass defines `page`, `pins`, `listing_name` and `list_files`."""

    needs_content: Callable[[str], bool] = bool
    """A file whose name fails this test is listed but not downloaded, as the parser drops it by its name alone."""

    @property
    @abstractmethod
    def listing_name(self) -> str:
        """Return the words that complete "verified against ..."."""

    @abstractmethod
    def list_files(self, client: httpx2.Client, sites: Sites) -> Listing: ...

    def fetch(self, client: httpx2.Client, file: ListedFile, target: Path) -> None:
        fetch_file(client, file, target)

    def fetch_all(self, client: httpx2.Client, files: Sequence[ListedFile], folder: Path) -> None:
        for file in files:
            self.fetch(client, file, folder / file.stored_name)

    def download(self, request: Request, downloads: Path, sites: Sites) -> SourceFiles:
        folder = downloads / request.dataset
        listed = self.download_chosen(
            sites, folder, lambda paths: [p for p in paths if self.needs_content(basename(p))]
        )
        members = []
        for file in listed:
            name = basename(file.path)
            if request.wants(name) and not is_system_file(name):
                stored = folder / file.stored_name if self.needs_content(name) else None
                members.append(Member(name, file.checksum.digest, file.checksum.size or 0, stored))
        return SourceFiles(members, f"verified against {self.listing_name}", stated_license=saved_license(folder))

    def find_copy(self, request: Request, source_dir: Path) -> SourceFiles:
        return check_copy(request, source_dir, pins=())

    def download_chosen(
        self, sites: Sites, folder: Path, choose: Callable[[Sequence[str]], list[str]]
    ) -> list[ListedFile]:
        """Put the files whose paths `choose` returns in `folder`, and return all that the origin lists.

        The listing is saved too, so that a later build makes no request.
        """

        def missing(listing: Listing) -> list[ListedFile]:
            paths = set(choose([file.path for file in listing.files]))
            chosen = {file.stored_name: file for file in listing.files if file.path in paths}
            return [file for name, file in chosen.items() if not file.checksum.matches(folder / name)]

        saved = folder / "files.json"
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".guard"):
            with suppress(FileNotFoundError, ValidationError):
                listing = Listing.model_validate_json(saved.read_bytes())
                if listing.files and not missing(listing):
                    return listing.files
            with http.new_client() as client:
                listing = self.list_files(client, sites)
                self.fetch_all(client, missing(listing), folder)
            save_license(folder, listing.license)
            write_atomically(saved, listing.model_dump_json())
        return listing.files
