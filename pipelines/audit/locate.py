"""From what a user typed to a dataset's files. Unlike a release, they need no manifest and are taken as they are."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from data_contracts.contract import Contract
from data_contracts.errors import OpenFarmError, UsageError
from data_contracts.releases.lock import read_pins
from data_contracts.releases.manifest import CARD_FILE, MANIFEST_FILE, parse_manifest
from data_contracts.releases.references import DATASET_NAME, REPO_NAME, open_release
from data_contracts.support import settings
from pipelines.audit.report import Report


@dataclass(frozen=True)
class Location:
    name: str
    commit: str | None
    files: list[str]
    fetch: Callable[[str], Path]

    @property
    def parquet_files(self) -> list[str]:
        return [name for name in self.files if name.lower().endswith(".parquet")]

    def card(self) -> str:
        return self.fetch(CARD_FILE).read_text("utf-8-sig", errors="replace") if CARD_FILE in self.files else ""

    def contract(self, report: Report) -> Contract | None:
        if MANIFEST_FILE not in self.files:
            return None
        try:
            manifest = parse_manifest(self.fetch(MANIFEST_FILE).read_bytes(), MANIFEST_FILE)
        except OpenFarmError:
            report.notes.append(
                f"{MANIFEST_FILE} is not a release manifest that this program reads, so it was ignored."
            )
            return None
        if manifest.source.synthetic:
            report.notes.append("This is SYNTHETIC stand-in data.")
        return manifest.contract


def locate(reference: str, *, sample: bool) -> Location:
    name, at, revision = reference.partition("@")
    folder = Path(reference).expanduser() if reference.startswith("~/") else Path(reference)
    is_name = DATASET_NAME.fullmatch(name) is not None
    pin = read_pins(settings.lock_path(sample=sample)).get(name) if is_name else None
    if pin and pin.repo and not pin.release:  # A dataset that we do not build
        return _on_hub(pin.repo, revision or pin.commit)
    # As everywhere, a pinned name wins over a folder of that name.
    if pin or (is_name and not folder.is_dir()):
        release = open_release(reference, sample=sample)
        if Path(release.location).is_absolute():
            return _in_folder(Path(release.location))
        return _on_hub(release.location, release.revision)
    if reference and folder.is_dir():
        return _in_folder(folder.absolute())
    if folder.is_file():
        raise UsageError(f"{reference} is a file. Name the folder that holds the training and test splits.")
    if not REPO_NAME.fullmatch(name) or (at and not revision):
        raise OpenFarmError(
            f"{reference!r} is not a folder, a dataset name or owner/name[@revision]. Check the spelling."
        )
    return _on_hub(name, revision or None)


def _in_folder(folder: Path) -> Location:
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    # Hidden files are caches, or the `._` companions that macOS adds.
    files = sorted(path.as_posix() for path in paths if not any(part.startswith(".") for part in path.parts))
    return Location(str(folder), None, files, folder.joinpath)


def _on_hub(repo: str, revision: str | None) -> Location:
    from data_contracts.releases import hub  # slow to import

    commit = hub.resolve_commit(repo, revision)
    return Location(repo, commit, hub.list_files(repo, commit), partial(hub.fetch_file, repo, commit))
