"""Downloading a pinned version of a Mendeley Data dataset, through the web site's own routes."""

from collections.abc import Callable, Sequence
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
from data_contracts.support.folders import is_system_file
from data_contracts.support.progress import progress_bar
from pipelines.core.member import Member
from pipelines.origins.archives import is_zip
from pipelines.origins.http import Checksum, SourceUnavailable, WrongContent, download, get_json, new_client
from pipelines.origins.licenses import save_license

Shape = TypeVar("Shape")

_PAGE_SIZE = 1000
_PARALLEL_DOWNLOADS = 6


@dataclass(frozen=True)
class MendeleyDataset:
    id: str
    version: int
    needs_content: Callable[[str], bool] = bool
    """Other wanted files are only listed, so that they can be dropped by name."""

    @property
    def page(self) -> str:
        return f"https://data.mendeley.com/datasets/{self.id}/{self.version}"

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
    folder_id: str | None = None


class _Licence(BaseModel):
    short_name: str = ""


class _Latest(BaseModel):
    version: int
    files: list[Any] | None = None
    data_licence: _Licence | None = None


class _Folder(BaseModel):
    id: str
    name: str = ""
    parent_id: str | None = None


_FILES = TypeAdapter(list[ListedFile])
_FILES_BY_PATH = TypeAdapter(dict[str, ListedFile])


def list_version(client: httpx2.Client, site: str, dataset: MendeleyDataset) -> tuple[list[ListedFile], str]:
    """The files, and the licence, which the site states for its latest version."""
    base = _address(site, dataset)
    latest = _parse(TypeAdapter(_Latest), get_json(client, base), base)
    is_latest = latest.version == dataset.version
    stated = latest.data_licence.short_name if is_latest and latest.data_licence else ""
    if is_latest and latest.files:
        return _parse(_FILES, latest.files, base), stated

    files: dict[str, ListedFile] = {}
    for folder in ["root", *_list_folders(client, site, dataset)]:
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
    return list(files.values()), stated


def download_dataset(dataset: MendeleyDataset, site: str, folder: Path, wants: Callable[[str], bool]) -> list[Member]:
    """Files are kept under their SHA-256, so that a repeat is fetched once and no listed name becomes a path."""
    with new_client() as client:
        saved = folder / "listing.json"
        try:
            listing = _FILES.validate_json(saved.read_bytes())
        except (FileNotFoundError, ValidationError):
            listing = []
        if not listing or _missing(listing, dataset, folder):
            listing, stated = list_version(client, site, dataset)
            _download_all(client, _missing(listing, dataset, folder), folder)
            save_license(folder, stated)
            write_atomically(saved, _FILES.dump_json(listing))
    return [
        Member(
            file.filename,
            file.content_details.sha256_hash,
            file.size,
            held if dataset.needs_content(file.filename) else None,
        )
        for file in listing
        if wants(file.filename) and not is_system_file(file.filename)
        for held in [folder / _stored_name(file)]
    ]


def download_chosen(
    dataset: MendeleyDataset, site: str, folder: Path, choose: Callable[[Sequence[str]], list[str]]
) -> dict[str, Path]:
    """The chosen files, by their paths in the dataset."""
    saved = folder / "paths.json"

    def chosen(listing: dict[str, ListedFile]) -> dict[str, ListedFile]:
        return {path: listing[path] for path in choose(list(listing))}

    try:
        files = chosen(_FILES_BY_PATH.validate_json(saved.read_bytes()))
    except (FileNotFoundError, ValidationError):
        files = {}
    if not files or _missing(list(files.values()), dataset, folder):
        with new_client() as client:
            listed, stated = list_version(client, site, dataset)
            folders = _list_folders(client, site, dataset) if any(file.folder_id for file in listed) else {}
            listing = {_path_of(file, folders): file for file in listed}
            files = chosen(listing)
            _download_all(client, _missing(list(files.values()), dataset, folder), folder)
        save_license(folder, stated)
        write_atomically(saved, _FILES_BY_PATH.dump_json(listing))
    return {path: folder / _stored_name(file) for path, file in files.items()}


def _address(site: str, dataset: MendeleyDataset) -> str:
    return f"{site.rstrip('/')}/public-api/datasets/{dataset.id}"


def _list_folders(client: httpx2.Client, site: str, dataset: MendeleyDataset) -> dict[str, _Folder]:
    url = f"{_address(site, dataset)}/folders/{dataset.version}"
    return {folder.id: folder for folder in _parse(TypeAdapter(list[_Folder]), get_json(client, url), url)}


def _path_of(file: ListedFile, folders: dict[str, _Folder]) -> str:
    names, parent = [file.filename], file.folder_id
    while parent in folders and len(names) <= len(folders):
        names.append(folders[parent].name)
        parent = folders[parent].parent_id
    return "/".join(reversed(names))


def _stored_name(file: ListedFile) -> str:
    return file.content_details.sha256_hash + ".zip" * is_zip(file.filename)


def _checksum(file: ListedFile) -> Checksum:
    return Checksum("sha256", file.content_details.sha256_hash, file.size)


def _missing(listing: list[ListedFile], dataset: MendeleyDataset, folder: Path) -> list[ListedFile]:
    distinct = {_stored_name(file): file for file in listing if dataset.needs_content(file.filename)}
    return [file for name, file in distinct.items() if not _checksum(file).matches(folder / name)]


def _download_all(client: httpx2.Client, files: list[ListedFile], folder: Path) -> None:
    def fetch(file: ListedFile) -> None:
        details = file.content_details
        try:
            download(client, details.download_url, folder / _stored_name(file), _checksum(file))
        except WrongContent:
            # The first address sometimes answers 200 with an error in place of the file.
            download(client, details.view_url or details.download_url, folder / _stored_name(file), _checksum(file))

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
