"""The text datasets, which we read as they are: from a file, a folder or the Hub."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from data_contracts.errors import OpenFarmError, UsageError, some
from data_contracts.support import settings
from data_contracts.support.files import file_digest, sha256
from evals.environments.text_tables import SUFFIXES, Record, read_records
from evals.tasks.task import DatasetRef

_HUB_ID = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:@(.+))?")
_OTHER_NAMES = {"validation": ("validation", "dev", "val")}


@dataclass(frozen=True)
class TextDataset:
    name: str
    """Its name in the lock file, where it needs no pin."""
    repo: str
    columns: tuple[str, ...]
    splits: tuple[str, ...]
    stand_in: Callable[[str], list[dict[str, str]]]
    """The synthetic rows of a split, for `--sample`."""
    optional_columns: tuple[str, ...] = ()

    def read(
        self, given: str | None, revision: str | None, *, sample: bool, recorded: DatasetRef | None
    ) -> tuple[dict[str, list[Record]], DatasetRef]:
        """The records of each split, and what was read."""
        if sample and not given:
            return self._sample()
        if recorded:
            given, revision = recorded.id, None if Path(recorded.id).is_absolute() else recorded.revision
        files, dataset = self._find(*((given, revision) if given else self._default(revision)))
        if recorded and dataset.revision != recorded.revision:
            raise recorded.changed()
        records = {
            split: [record for path in paths for record in read_records(path, self.columns, self.optional_columns)]
            for split, paths in files.items()
        }
        return records, dataset

    def _sample(self) -> tuple[dict[str, list[Record]], DatasetRef]:
        rows = {split: self.stand_in(split) for split in self.splits}
        warning = f"{self.name} is SYNTHETIC stand-in data. Scores on it say nothing about a model."
        dataset = DatasetRef(id=self.name, revision=sha256(repr(rows)), synthetic=True, warnings=(warning,))
        return {split: [Record(self.name, cells) for cells in rows[split]] for split in rows}, dataset

    def _default(self, revision: str | None) -> tuple[str, str | None]:
        from data_contracts.releases.lock import read_pins

        pin = read_pins(settings.lock_path()).get(self.name)
        return (pin.repo, revision or pin.commit) if pin and pin.repo else (self.repo, revision)

    def _find(self, reference: str, revision: str | None) -> tuple[Mapping[str, Sequence[Path]], DatasetRef]:
        path = Path(reference).expanduser().absolute()
        if path.exists():
            return self._find_local(path, revision)
        hub_id = _HUB_ID.fullmatch(reference)
        if not hub_id or path.suffix.lower() in SUFFIXES:
            raise OpenFarmError(f"{reference} is no file or folder, and no Hub id of the form owner/name.")
        from data_contracts.releases import hub

        repo = hub_id[1]
        commit = hub.resolve_commit(repo, revision or hub_id[2])
        names = self._by_split(hub.list_files(repo, commit), repo)
        files = {split: [hub.fetch_file(repo, commit, name) for name in names[split]] for split in names}
        return files, DatasetRef(id=repo, revision=commit)

    def _find_local(self, path: Path, revision: str | None) -> tuple[Mapping[str, Sequence[Path]], DatasetRef]:
        folder, found = (path, [*path.glob("*"), *path.glob("data/*")]) if path.is_dir() else (path.parent, [path])
        names = self._by_split(sorted(file.relative_to(folder).as_posix() for file in found), path)
        files = {split: [folder / name for name in names[split]] for split in names}
        digests = [file_digest(file) for paths in files.values() for file in paths]
        digest = digests[0] if len(digests) == 1 else sha256(" ".join(digests))
        if revision not in (None, digest):
            raise UsageError(f"{path} is not at revision {revision}: the hash of its content is {digest}.")
        return files, DatasetRef(id=str(path), revision=digest)

    def _by_split(self, names: Sequence[str], where: object) -> dict[str, list[str]]:
        """Files are told apart by a word in their names, as in `mli_dev_v1.jsonl`. A lone file needs none."""
        paths = [path for path in map(PurePosixPath, names) if not path.name.startswith((".", "~"))]
        tables = [path for path in paths if path.suffix.lower() in SUFFIXES]
        # One format only: a repository may hold the same rows in two.
        suffix = min((path.suffix.lower() for path in tables), key=SUFFIXES.index, default=None)
        tables = [path for path in tables if path.suffix.lower() == suffix]
        chosen = {}
        for split in self.splits:
            words = set(_OTHER_NAMES.get(split, (split,)))
            named = [path for path in tables if words.intersection(re.findall("[a-z]+", path.stem.lower()))]
            chosen[split] = [str(path) for path in (tables if len(tables) == len(self.splits) == 1 else named)]
            if not chosen[split]:
                raise OpenFarmError(
                    f"{where} has no table ({', '.join(SUFFIXES)}) with {split!r} in its name. "
                    f"It holds: {some(names) or 'nothing'}."
                )
        return chosen
