"""Reads the text datasets as they are, from a file, a folder or the Hub."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from data_contracts.errors import OpenFarmError, UsageError, list_some
from data_contracts.support import settings
from data_contracts.support.console import say
from data_contracts.support.files import file_digest, sha256
from evals.tasks.task import DatasetRef

_SUFFIXES = (".parquet", ".jsonl", ".csv", ".tsv")
_MAX_BYTES = 256 * 2**20
_OTHER_NAMES = {"validation": ("validation", "dev", "val")}


@dataclass(frozen=True)
class TextRow:
    where: str
    cells: dict[str, str]


@dataclass(frozen=True)
class TextDataset:
    name: str
    repo: str
    columns: tuple[str, ...]
    splits: tuple[str, ...]
    sample_rows: Callable[[str], list[dict[str, str]]]
    optional_columns: tuple[str, ...] = ()
    commit: str | None = None
    """Without a commit, the head of `repo` is read."""

    def read(
        self, given: str | None, revision: str | None, *, sample: bool, recorded: DatasetRef | None
    ) -> tuple[dict[str, list[TextRow]], DatasetRef]:
        """Return the rows of each split, and a record of what was read."""
        if sample and not given:
            return self._sample()
        if recorded:
            given, revision = recorded.id, None if Path(recorded.id).is_absolute() else recorded.revision
        files, dataset = self._find(*((given, revision) if given else self._default(revision)))
        if recorded and dataset.revision != recorded.revision:
            raise recorded.changed()
        return {split: [row for path in paths for row in self._rows(path)] for split, paths in files.items()}, dataset

    def _rows(self, path: Path) -> Iterator[TextRow]:
        from data_contracts.tables.table import read_table_file

        table = read_table_file(path, self.columns, verbatim=True, max_bytes=_MAX_BYTES)
        if not table.rows:
            raise OpenFarmError(f"{path} has no rows. Check that it is the right file.")
        for warning in table.warnings:
            say(f"warning: {warning}")
        columns = {
            name: table.column(name) for name in (*self.columns, *self.optional_columns) if table.positions(name)
        }
        for index, row in enumerate(table.rows):
            cells = dict.fromkeys(self.optional_columns, "") | {name: column[index] for name, column in columns.items()}
            where = f"Line {row.number} of {path}"
            if missing := [name for name in self.columns if not cells[name]]:
                raise OpenFarmError(f"{where} has no {' or '.join(missing)}. Fill it in, or delete the row.")
            yield TextRow(where, cells)

    def _sample(self) -> tuple[dict[str, list[TextRow]], DatasetRef]:
        rows = {split: self.sample_rows(split) for split in self.splits}
        warning = f"{self.name} is SYNTHETIC sample data. Scores on it say nothing about a model."
        dataset = DatasetRef(id=self.name, revision=sha256(repr(rows)), synthetic=True, warnings=(warning,))
        return {split: [TextRow(self.name, cells) for cells in rows[split]] for split in rows}, dataset

    def _default(self, revision: str | None) -> tuple[str, str | None]:
        from data_contracts.releases.lock import read_pins

        pin = read_pins(settings.lock_path()).get(self.name)
        return (pin.repo, revision or pin.commit) if pin and pin.repo else (self.repo, revision or self.commit)

    def _find(self, reference: str, revision: str | None) -> tuple[Mapping[str, Sequence[Path]], DatasetRef]:
        from data_contracts.releases.references import resolve

        if reference.lower().endswith(_SUFFIXES) and not Path(reference).expanduser().exists():
            raise OpenFarmError(f"There is no file {reference}. Check the path.")
        location = resolve(reference, revision)
        # In a folder, deeper tables are other datasets.
        listed = [name for name in location.files if location.commit or "/" not in name.removeprefix("data/")]
        files = {split: [*map(location.fetch, names)] for split, names in self._by_split(listed, location.name).items()}
        if location.commit:
            return files, DatasetRef(id=location.name, revision=location.commit)
        digests = [file_digest(file) for paths in files.values() for file in paths]
        digest = digests[0] if len(digests) == 1 else sha256(" ".join(digests))
        if revision not in (None, digest):
            raise UsageError(f"{location.name} is not at revision {revision}: the hash of its content is {digest}.")
        return files, DatasetRef(id=location.name, revision=digest)

    def _by_split(self, names: Sequence[str], where: object) -> dict[str, list[str]]:
        """Sort the files into splits by a word in their names, as in `mli_dev_v1.jsonl`. A lone file needs none."""
        paths = [path for path in map(PurePosixPath, names) if not path.name.startswith((".", "~"))]
        tables = [path for path in paths if path.suffix.lower() in _SUFFIXES]
        # One format only: a repository may hold the same rows in two.
        suffix = min((path.suffix.lower() for path in tables), key=_SUFFIXES.index, default=None)
        tables = [path for path in tables if path.suffix.lower() == suffix]
        chosen = {}
        for split in self.splits:
            words = set(_OTHER_NAMES.get(split, (split,)))
            named = [path for path in tables if words.intersection(re.findall("[a-z]+", path.stem.lower()))]
            chosen[split] = [str(path) for path in (tables if len(tables) == len(self.splits) == 1 else named)]
            if not chosen[split]:
                raise OpenFarmError(
                    f"{where} has no table ({', '.join(_SUFFIXES)}) with {split!r} in its name. "
                    f"It holds: {list_some(names) or 'nothing'}."
                )
        return chosen
