"""Fetches the files that a TOML file lists under `downloads`, each by its address and its SHA-256."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Self
from urllib.parse import unquote, urlsplit

import httpx2
from filelock import FileLock
from pydantic import field_validator, model_validator

from data_contracts.errors import OpenFarmError
from data_contracts.support.files import file_digest, sha256
from data_contracts.support.stored import Frozen
from pipelines.origins import http
from pipelines.origins.local import files_in_source_dir
from pipelines.origins.origin import ACCEPT_FILE, Request
from pipelines.origins.remote import ListedFile, fetch_file


class Download(Frozen):
    """Names one file on the web. Its address may hold a token, so a release records only its name and checksum."""

    url: str
    sha256: str = ""
    name: str = ""

    @property
    def file_name(self) -> str:
        return self.name or unquote(urlsplit(self.url).path).rpartition("/")[2]

    def listed(self, digest: str) -> ListedFile:
        return ListedFile(self.file_name, http.Checksum("sha256", digest), self.url)

    @field_validator("url")
    @classmethod
    def _is_on_the_web(cls, url: str) -> str:
        if not (re.match("(?i)https?://", url := url.strip()) and urlsplit(url).hostname):
            raise ValueError("an address starts with https:// or http://")
        return url

    @field_validator("sha256")
    @classmethod
    def _is_a_sha256(cls, text: str) -> str:
        if not re.fullmatch("([0-9a-f]{64})?", digest := text.strip().lower().removeprefix("sha256:")):
            raise ValueError("a SHA-256 has 64 digits and letters from a to f. Leave it out, and the build prints it")
        return digest

    @model_validator(mode="after")
    def _has_a_file_name(self) -> Self:
        if not PurePosixPath(self.file_name).suffix:
            raise ValueError('the address does not end in a file\'s name. Give one, as in name = "calls.zip"')
        return self


def fetch_downloads(downloads: Sequence[Download], folder: Path) -> dict[str, Path]:
    """Return each file's path in `folder`, by its name. A file that is there already costs no request."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = {}
    with FileLock(folder / ".guard"), http.new_client() as client:
        _require_checksums({file: _fetch_unchecked(client, file, folder) for file in downloads if not file.sha256})
        for download in downloads:
            file = download.listed(download.sha256)
            path = paths[file.path] = folder / file.stored_name
            if not file.checksum.matches(path):
                fetch_file(client, file, path)
    return paths


def find_downloads(downloads: Sequence[Download], request: Request, source_dir: Path) -> tuple[dict[str, Path], bool]:
    """Return each file's path in the user's folder, by its name, and whether all have their checksums."""
    folder, files = files_in_source_dir(source_dir, request.dataset)
    paths, differing = {}, []
    for download in downloads:
        name = PurePosixPath(download.file_name).name
        if not (named := [path for path in files if path.name.casefold() == name.casefold()]):
            raise http.SourceUnavailable(
                f"{folder} has no file {name!r}. Put it there, as downloaded from {http.shown(download.url)}."
            )
        right = next((path for path in named if file_digest(path) == download.sha256), None)
        paths[download.file_name] = right or named[0]
        differing += [] if right else [download]
    _require_checksums({file: paths[file.file_name] for file in downloads if not file.sha256})
    if differing and not request.allow_unverified:
        path = paths[differing[0].file_name]
        raise OpenFarmError(
            f"{path} has the sha256 {file_digest(path)}, but the TOML file gives {differing[0].sha256}. Supply the "
            "file exactly as downloaded. ",
            *ACCEPT_FILE,
        )
    return paths, not differing


def _fetch_unchecked(client: httpx2.Client, download: Download, folder: Path) -> Path:
    """Fetch a file that has no checksum yet, and store it where the next build will look for it."""
    path = folder / f"unchecked-{sha256(download.url)}"
    fetch_file(client, download.listed(""), path)
    return path.replace(folder / download.listed(file_digest(path)).stored_name)


def _require_checksums(unchecked: dict[Download, Path]) -> None:
    if unchecked:
        lines = [
            f'  {download.file_name}: sha256 = "{file_digest(path)}" ({path.stat().st_size:,} bytes, at {path})'
            for download, path in unchecked.items()
        ]
        heading = "Each file under downloads needs its checksum, so that every build reads the same data. These have:"
        raise OpenFarmError(
            "\n".join([heading, *lines, "If they are the right files, add each sha256 beside its url."])
        )
