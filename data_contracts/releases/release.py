"""Reads a release from a folder or the Hub. Each file is checked against the manifest before it is read."""

import glob
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from data_contracts.contract import Contract, Value
from data_contracts.errors import OpenFarmError, suggest
from data_contracts.releases.manifest import MANIFEST_FILE, Manifest, parse_manifest
from data_contracts.releases.rows import Row, read_rows
from data_contracts.support.files import file_digest, sha256

if TYPE_CHECKING:
    import datasets
    import pandas


@dataclass(frozen=True)
class Release:
    location: str
    """This is the folder or the Hub repository."""
    revision: str
    """This is the release id for a folder, and the full commit hash for a repository."""
    release_id: str | None
    """The earlier OpenFARM datasets have neither this nor a `manifest`."""
    manifest: Manifest | None
    contract: Contract
    splits: Mapping[str, Sequence[str]]
    """This maps each split to the names of its files."""
    fetch: Callable[[str], Path]
    """This returns a local path for a file of the release, without checking it against the manifest."""
    warnings: tuple[str, ...] = ()
    """Anyone who scores on this release should be told these."""
    derive: Callable[[Mapping[str, Value]], dict[str, Value]] | None = None
    """This works out `id`, `group_id` and `source_path` where the files do not hold them."""

    @property
    def synthetic(self) -> bool:
        return self.manifest is not None and self.manifest.source.synthetic

    def checked_file(self, name: str) -> Path:
        path = self.fetch(name)
        if not path.is_file():
            raise OpenFarmError(f"{name} is missing from {self.location}. Build or download the release again.")
        if self.manifest is not None and file_digest(path) != self.manifest.files.get(name):
            raise OpenFarmError(
                f"{name} of {self.location} does not match the hash in its manifest: it was changed or damaged. "
                "Build or download the release again."
            )
        return path

    def rows(self, split: str) -> list[Row]:
        rows = list(read_rows(self._shards(split)))
        if self.derive is not None:
            for row in rows:
                row.values.update(self.derive(row.values))
        return rows

    def to_pandas(self, split: str) -> "pandas.DataFrame":
        """Return a split as a data frame, with every column but the media."""
        import pandas

        return pandas.DataFrame([row.values for row in self.rows(split)])

    def to_dataset(self, split: str) -> "datasets.Dataset":
        """Return a split with every column. Sounds stay WAV files, as `{bytes, path}`: decoding them needs torch."""
        import datasets

        dataset = datasets.Dataset.from_parquet([glob.escape(str(path)) for path in self._shards(split)], split=split)
        if "audio" in dataset.features:
            dataset = dataset.cast_column("audio", datasets.Audio(decode=False))
        if self.derive is not None:
            for name, values in self.to_pandas(split).drop(columns=dataset.column_names, errors="ignore").items():
                dataset = dataset.add_column(name, values.tolist())
        return dataset

    def _shards(self, split: str) -> list[Path]:
        if split not in self.splits:
            raise OpenFarmError(f"{self.location} has no split {split!r}. {suggest(split, self.splits)}")
        return [self.checked_file(name) for name in self.splits[split]]


def from_manifest(location: str, commit: str | None, fetch: Callable[[str], Path]) -> Release:
    data = fetch(MANIFEST_FILE).read_bytes()
    manifest = parse_manifest(data, f"{MANIFEST_FILE} of {location}")
    release_id = sha256(data)
    warnings = []
    if manifest.source.synthetic:
        warnings.append(f"{manifest.contract.name} is SYNTHETIC sample data. Scores on it say nothing about animals.")
    elif not manifest.source.verified:
        warnings.append(
            f"{manifest.contract.name} was built from unverified source files: no checksum shows that they are the "
            "ones that its authors published."
        )
    return Release(
        location=location,
        revision=commit or release_id,
        release_id=release_id,
        manifest=manifest,
        contract=manifest.contract,
        splits={name: split.files for name, split in manifest.splits.items()},
        fetch=fetch,
        warnings=tuple(warnings),
    )


def open_folder(folder: Path) -> Release:
    folder = folder.absolute()
    if not (folder / MANIFEST_FILE).is_file():
        raise OpenFarmError(
            f"{folder} is not a release: it has no {MANIFEST_FILE}. Name the folder that a build printed."
        )
    return from_manifest(str(folder), None, folder.joinpath)
