"""Downloading a pinned version of a Mendeley Data dataset, through the web site's own routes."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import httpx2
from pydantic import BaseModel, TypeAdapter, ValidationError

from data_contracts.errors import describe_invalid
from data_contracts.releases.manifest import Sha256
from data_contracts.support.files import write_atomically
from data_contracts.support.progress import progress_bar
from pipelines.core.member import Member, is_system_file
from pipelines.origins.http import Checksum, SourceUnavailable, WrongContent, download, get_json, new_client

Shape = TypeVar("Shape")

_PAGE_SIZE = 1000
_PARALLEL_DOWNLOADS = 6


@dataclass(frozen=True)
class MendeleyDataset:
    id: str
    version: int
    needs_content: Callable[[str], bool]
    """Other wanted files are only listed, so that they can be dropped by name."""

    @property
    def pins(self) -> dict[str, str]:
        return {"mendeley": f"{self.id}.{self.version}"}


class _Content(BaseModel):
    sha256_hash: Sha256
    download_url: str
    view_url: str | None = None


class ListedFile(BaseModel):
    id: str
    filename: str
    size: int
    content_details: _Content


class _Latest(BaseModel):
    version: int
    files: list[Any] | None = None


class _Folder(BaseModel):
    id: str


_FILES = TypeAdapter(list[ListedFile])


def list_version(client: httpx2.Client, site: str, dataset: MendeleyDataset) -> list[ListedFile]:
    base = f"{site.rstrip('/')}/public-api/datasets/{dataset.id}"
    latest = _parse(TypeAdapter(_Latest), get_json(client, base), base)
    if latest.version == dataset.version and latest.files:
        return _parse(_FILES, latest.files, base)

    url = f"{base}/folders/{dataset.version}"
    folders = _parse(TypeAdapter(list[_Folder]), get_json(client, url), url)
    files: dict[str, ListedFile] = {}
    for folder in ["root", *(folder.id for folder in folders)]:
        start = 0
        while True:
            # Written out, since `params=` would encode the $ and the site rejects that.
            url = f"{base}/files?folder_id={quote(folder)}&version={dataset.version}&$start={start}&$limit={_PAGE_SIZE}"
            page = _parse(_FILES, get_json(client, url), url)
            # The site's largest page is not documented, so a short page need not be the last.
            if all(file.id in files for file in page):
                break
            files |= {file.id: file for file in page}
            start += len(page)
    if not files:
        raise SourceUnavailable(f"{base} lists no files for version {dataset.version}. Pass a copy as --source-dir.")
    return list(files.values())


def download_dataset(dataset: MendeleyDataset, site: str, folder: Path, wants: Callable[[str], bool]) -> list[Member]:
    """Files are kept under their SHA-256, so that a repeat is fetched once and no listed name becomes a path."""
    with new_client() as client:
        saved = folder / "listing.json"
        try:
            listing = _FILES.validate_json(saved.read_bytes())
        except (FileNotFoundError, ValidationError):
            listing = []
        if not listing or _missing(listing, dataset, folder):
            listing = list_version(client, site, dataset)
            _download_all(client, _missing(listing, dataset, folder), folder)
            write_atomically(saved, _FILES.dump_json(listing))
    return [
        Member(file.filename, digest, file.size, folder / digest if dataset.needs_content(file.filename) else None)
        for file in listing
        if wants(file.filename) and not is_system_file(file.filename)
        for digest in [file.content_details.sha256_hash]
    ]


def _checksum(file: ListedFile) -> Checksum:
    return Checksum("sha256", file.content_details.sha256_hash, file.size)


def _missing(listing: list[ListedFile], dataset: MendeleyDataset, folder: Path) -> list[ListedFile]:
    distinct = {file.content_details.sha256_hash: file for file in listing if dataset.needs_content(file.filename)}
    return [file for digest, file in distinct.items() if not _checksum(file).matches(folder / digest)]


def _download_all(client: httpx2.Client, files: list[ListedFile], folder: Path) -> None:
    def fetch(file: ListedFile) -> None:
        details = file.content_details
        try:
            download(client, details.download_url, folder / details.sha256_hash, _checksum(file))
        except WrongContent:
            # The first address sometimes answers 200 with an error in place of the file.
            download(client, details.view_url or details.download_url, folder / details.sha256_hash, _checksum(file))

    with ThreadPoolExecutor(_PARALLEL_DOWNLOADS) as pool, progress_bar("Downloading", len(files)) as bar:
        for _ in pool.map(fetch, files):
            bar.update()


def _parse(shape: TypeAdapter[Shape], answer: Any, url: str) -> Shape:
    advice = 'Try again later, or use "Download All" in a browser and pass its folder as --source-dir.'
    if isinstance(answer, dict) and "error" in answer:
        raise SourceUnavailable(f"{url} answered with the error {answer['error']}. {advice}")
    try:
        return shape.validate_python(answer)
    except ValidationError as error:
        raise SourceUnavailable(f"{url} did not answer with a listing ({describe_invalid(error)}). {advice}") from error
