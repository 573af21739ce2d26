"""Lists and fetches one version of a Mendeley Data dataset, through the routes that its web site uses."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

import httpx2
from pydantic import AliasPath, BaseModel, Field, TypeAdapter, ValidationError

from data_contracts.errors import Flag, describe_invalid
from data_contracts.releases.manifest import Sha256
from data_contracts.support.progress import progress_bar
from pipelines.origins.http import Checksum, SourceUnavailable, WrongContent, download, get_json
from pipelines.origins.origin import Sites
from pipelines.origins.remote import ListedFile, Listing, RemoteOrigin

Shape = TypeVar("Shape")

_PAGE_SIZE = 1000
_PARALLEL_DOWNLOADS = 6
_BY_HAND = (' Try again later, or use "Download All" in a browser and pass its folder as ', Flag("--source-dir"), ".")


class _ApiContent(BaseModel):
    sha256_hash: Sha256
    download_url: str
    view_url: str | None = None


class _ApiFile(BaseModel):
    id: str
    filename: str
    size: int
    content_details: _ApiContent
    folder_id: str | None = None


class _ApiLatestVersion(BaseModel):
    version: int
    files: list[object] | None = None
    license: str = Field(default="", validation_alias=AliasPath("data_licence", "short_name"))


class _ApiFolder(BaseModel):
    id: str
    name: str = ""
    parent_id: str | None = None


@dataclass(frozen=True)
class MendeleyDataset(RemoteOrigin):
    id: str
    version: int
    needs_content: Callable[[str], bool] = bool

    @property
    def page(self) -> str:
        return f"https://data.mendeley.com/datasets/{self.id}/{self.version}"

    @property
    def pins(self) -> dict[str, str]:
        return {"mendeley": f"{self.id}.{self.version}"}

    @property
    def listing_name(self) -> str:
        return f"the listing of Mendeley Data version {self.version}"

    def list_files(self, client: httpx2.Client, sites: Sites) -> Listing:
        """Return the files, with the licence only if this is the latest version, for which the site states it."""
        base = f"{sites.mendeley.rstrip('/')}/public-api/datasets/{self.id}"
        latest = _parse(_ApiLatestVersion, get_json(client, base), base)
        is_latest = latest.version == self.version
        files = _parse(list[_ApiFile], latest.files, base) if is_latest and latest.files else []
        folders = {}
        if not files or any(file.folder_id for file in files):
            url = f"{base}/folders/{self.version}"
            folders = {folder.id: folder for folder in _parse(list[_ApiFolder], get_json(client, url), url)}
        files = files or self._list_page_by_page(client, base, ["root", *folders])
        return Listing(files=[_as_listed(file, folders) for file in files], license=latest.license if is_latest else "")

    def fetch(self, client: httpx2.Client, file: ListedFile, target: Path) -> None:
        try:
            download(client, file.url, target, file.checksum)
        except WrongContent:
            # The first address sometimes answers 200 with an error in place of the file.
            download(client, file.fallback_url or file.url, target, file.checksum)

    def fetch_all(self, client: httpx2.Client, files: Sequence[ListedFile], folder: Path) -> None:
        """Fetch several files at a time, as a dataset there may consist of thousands of small ones."""
        with ThreadPoolExecutor(_PARALLEL_DOWNLOADS) as pool, progress_bar("Downloading", len(files)) as bar:
            for _ in pool.map(lambda file: self.fetch(client, file, folder / file.stored_name), files):
                bar.update()

    def _list_page_by_page(self, client: httpx2.Client, base: str, folder_ids: list[str]) -> list[_ApiFile]:
        files: dict[str, _ApiFile] = {}
        for folder in folder_ids:
            start = 0
            while True:
                # Written out, since `params=` would encode the $ and the site rejects that.
                url = (
                    f"{base}/files?folder_id={quote(folder)}&version={self.version}&$start={start}&$limit={_PAGE_SIZE}"
                )
                page = _parse(list[_ApiFile], get_json(client, url), url)
                # The site's largest page is not documented, so a short page need not be the last.
                if all(file.id in files for file in page):
                    break
                files |= {file.id: file for file in page}
                start += len(page)
        if not files:
            cause = f"{base} lists no files for version {self.version}."
            raise SourceUnavailable(cause, " Pass a copy as ", Flag("--source-dir"), ".")
        return list(files.values())


def _as_listed(file: _ApiFile, folders: dict[str, _ApiFolder]) -> ListedFile:
    names, parent = [file.filename], file.folder_id
    while parent in folders and len(names) <= len(folders):
        names.insert(0, folders[parent].name)
        parent = folders[parent].parent_id
    content = file.content_details
    checksum = Checksum("sha256", content.sha256_hash, file.size)
    return ListedFile("/".join(names), checksum, content.download_url, content.view_url)


def _parse(shape: type[Shape], answer: object, url: str) -> Shape:
    if isinstance(answer, dict) and "error" in answer:
        raise SourceUnavailable(f"{url} answered with the error {answer['error']}.", *_BY_HAND)
    try:
        return TypeAdapter(shape).validate_python(answer)
    except ValidationError as error:
        raise SourceUnavailable(
            f"{url} did not answer with a listing ({describe_invalid(error)}).", *_BY_HAND
        ) from error
