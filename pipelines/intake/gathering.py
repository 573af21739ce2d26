"""All the rows of a dataset, each with its file: from its tables, from its paths, or from both."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import PurePath, PurePosixPath

from data_contracts.contract import Medium
from data_contracts.errors import OpenFarmError, list_some, suggest
from data_contracts.tables.spelling import normalize
from data_contracts.tables.table import MAX_ROWS, MissingColumn, Table, refuse_many_rows
from pipelines.intake.config import FILE, DatasetConfig, same_column
from pipelines.intake.dataset_row import DatasetRow
from pipelines.intake.files import LocalFiles, RecordFiles
from pipelines.intake.media_files import MEDIA_SUFFIXES, items_among, medium_of, name_by_suffix
from pipelines.intake.media_folder import MediaFolder
from pipelines.intake.pattern import PathColumns, field_names, read_paths
from pipelines.intake.table_rows import read_rows

_NOT_JOINED = (
    "Tables are stacked, not joined, so each needs every column. A column can also come from the files' paths, as "
    'with pattern = "{site}/audio/{}.wav".'
)


@dataclass
class GatheredRows:
    where: str
    header: list[str]
    from_paths: dict[str, str]
    """The pattern's field for each column that it fills."""
    rows: list[DatasetRow] = field(default_factory=list)
    file_columns: set[str] = field(default_factory=set)
    cuts_calls: bool = False
    """Whether rows are parts of recordings, by time or by channel."""
    media: MediaFolder | None = None
    unmatched: list[str] = field(default_factory=list)
    """Without a table, the files that the pattern does not fit."""
    warnings: list[str] = field(default_factory=list)

    @property
    def table(self) -> Table:
        return Table(self.where, self.header, [*self.rows], None, None)

    @cached_property
    def table_names(self) -> dict[str, str]:
        """By each table's path: its file's name, where that is enough to tell it."""
        names = {where: PurePath(where).name for where in {row.where for row in self.rows if row.number}}
        uses = Counter(names.values())
        return {where: name if uses[name] == 1 else where for where, name in names.items()}

    def short_place(self, row: DatasetRow) -> str:
        """For messages alone: a table's name may be its annotator's."""
        inside = f"selection {row.selection}" if row.selection else f"line {row.number}"
        return f"{inside} of {self.table_names[row.where]}"


def gather_rows(config: DatasetConfig, files: LocalFiles | RecordFiles) -> GatheredRows:
    stored = config.columns.stored
    fields = field_names(config.pattern) if config.pattern else []
    found = GatheredRows("", stored, {name: own for name in stored for own in fields if same_column(name, own)})
    if config.table:
        _from_tables(found, config, files)
    else:
        _from_paths(found, config, files.media(), fields)
    refuse_many_rows(found.where, len(found.rows))
    if found.media and (others := files.other_files(found.media)):
        found.warnings.append(
            f"{len(others):,} file(s) in {found.media.where} are not read, as their suffix is not that of a sound or "
            f"picture that we know: {name_by_suffix(others)}."
        )
    for row in found.rows:
        for at, name in enumerate(stored):
            if row.path and name in found.file_columns:
                row.cells[at] = row.path
    return found


def medium_of_rows(found: GatheredRows, labelled: Sequence[DatasetRow]) -> tuple[Medium, list[str]]:
    """With a warning of the files of that medium that are left over."""
    if found.media is None:
        return "table", []
    used = {row.path for row in labelled if row.path}
    examples = {medium_of(path): path for path in sorted(used)}
    kinds = [kind for kind in examples if kind]
    if len(kinds) != 1:
        raise OpenFarmError(
            f"{found.where} names files such as {list_some(examples.values())}. A dataset has sounds or pictures, "
            f"one of the two, in these formats: {' '.join(MEDIA_SUFFIXES)}."
        )
    unused = [path for path in set(found.media.paths) - used - set(found.unmatched) if medium_of(path)]
    warning = f"{len(unused):,} file(s) in {found.media.where} are in no labelled row: {name_by_suffix(unused)}."
    return kinds[0], [warning] if unused else []


def _from_paths(found: GatheredRows, config: DatasetConfig, media: MediaFolder, fields: Sequence[str]) -> None:
    named, pattern = config.columns, config.pattern or ""
    found.where, found.media = media.where, media
    found.file_columns = {name for name in named.stored if name not in found.from_paths}
    if strange := [
        name for name in found.file_columns if not (same_column(name, FILE) or same_column(name, named.file))
    ]:
        raise OpenFarmError(f"The pattern {pattern!r} has no field {min(strange)!r}. {suggest(min(strange), fields)}")
    if named.start or named.channel:
        raise OpenFarmError(
            f"In {config.name}, start, end and channel are columns of a table. Name one, or remove them."
        )
    paths = sorted(filter(medium_of, media.paths))
    read = _read_paths(pattern, paths)
    if len(items := items_among(read.rows)) < len(read.rows):
        read = _read_paths(pattern, sorted([*items, *read.unmatched]))
    if not read.rows:
        raise OpenFarmError(
            f"No file in {media.where} matches the pattern {pattern!r}. "
            + (f"It has {list_some(paths, limit=3)}." if paths else "It has no sounds or pictures. Check media.")
        )
    found.rows = [
        DatasetRow(0, [cells.get(found.from_paths.get(name, ""), "") for name in named.stored], path, path=path)
        for path, cells in read.rows.items()
    ]
    kinds = set(map(medium_of, read.rows))
    found.unmatched = [path for path in read.unmatched if medium_of(path) in kinds]
    if found.unmatched:
        found.warnings.append(
            f"{len(found.unmatched):,} of the {len(found.unmatched) + len(read.rows):,} files in {media.where} do not "
            f"match the pattern, and are left out: {list_some(found.unmatched)}. manifest.json names each."
        )


def _from_tables(found: GatheredRows, config: DatasetConfig, files: LocalFiles | RecordFiles) -> None:
    tables = files.tables()
    found.where = tables[0].where if len(tables) == 1 else f"the {len(tables):,} tables {', '.join(config.table)}"
    for table in tables:
        if len(found.rows) <= MAX_ROWS:
            try:
                read = read_rows(table, config, list(found.from_paths))
            except MissingColumn as error:
                if len(tables) > 1:
                    raise OpenFarmError(f"{error} {_NOT_JOINED}") from error
                raise
            found.rows += read.rows
            found.file_columns.update(read.file_columns)
            found.cuts_calls |= read.has_times or bool(config.columns.channel)
            found.warnings += read.warnings
    if not found.rows:
        raise OpenFarmError(f"There are no rows in {found.where}: it is empty, or has only a header. Fill it in first.")
    if any(row.file_names is not None for row in found.rows):
        found.media = files.media()
        _find_files(found, config, found.media)
    elif config.pattern or not config.columns.prompt:
        raise OpenFarmError(
            f"A model needs something to go on. Under [columns], name the file column of {found.where}"
            + ("." if config.pattern else ", or prompt columns.")
        )
    if config.pattern:
        _add_fields(found, config.pattern)


def _find_files(found: GatheredRows, config: DatasetConfig, media: MediaFolder) -> None:
    """A row with no label needs no file."""

    @cache
    def candidates(names: tuple[str, ...] | None, table: str) -> list[str]:
        if names is None:
            return []
        paths_first = sorted(names, key=lambda name: not _folder_in(name))
        options = [media.matches(name, table) for name in paths_first] or [media.recordings_of(table)]
        return next((paths for paths in options if len(paths) == 1), max(options, key=len))

    no_label = set(map(normalize, ("", *config.missing)))
    labels_in_paths = config.columns.label[0] in found.from_paths
    table, problems = found.table, {}
    for at, row in enumerate(found.rows):
        paths = candidates(row.file_names, row.where)
        if len(paths) == 1:
            found.rows[at] = replace(row, path=paths[0])
        elif labels_in_paths or normalize(row.cells[0]) not in no_label:
            problem = f"could be {list_some(paths)}" if paths else "is not there"
            if row.file_names == ():
                problems[
                    f"  {row.where}: the recording that {PurePosixPath(row.where).name} is named after {problem}"
                ] = 1
            elif row.file_names and row.file_names[0]:
                problems[f"  {table.place(row)}: {row.file_names[0]} {problem}"] = 1
            else:
                problems[f"  {table.place(row)}: the row names no file"] = 1
    if problems:
        heading = f"{len(problems):,} file(s) named in {found.where} cannot be found in {media.where}:"
        raise OpenFarmError("\n".join([heading, *problems, "Add the files, or mend or remove these rows."]))
    _refuse_borrowed_files(found, media)
    found.warnings += _namesake_warnings(found.rows)


def _refuse_borrowed_files(found: GatheredRows, media: MediaFolder) -> None:
    """Stop where a table has its files beside it but for one, which would be taken from beside another table."""
    by_name_alone = {
        (row.where, row.path) for row in found.rows if row.path and not any(map(_folder_in, row.file_names or ()))
    }
    tables_beside = {path: table for table, path in by_name_alone if media.is_beside(path, table)}
    folders_with_files = {PurePath(table).parent for table in tables_beside.values()}
    for table, path in sorted(by_name_alone):
        if path in tables_beside and PurePath(table).parent in folders_with_files and not media.is_beside(path, table):
            raise OpenFarmError(
                f"{table} has no {PurePosixPath(path).name} beside it, and {path} is that of {tables_beside[path]}. "
                "Add the missing file, or if both tables are of that one, put them in one folder."
            )


def _namesake_warnings(rows: Sequence[DatasetRow]) -> list[str]:
    folders: dict[str, set[str]] = defaultdict(set)
    for path, names in {(row.path, row.file_names) for row in rows if row.path}:
        folders[path].update(filter(None, map(_folder_in, names or ())))
    shared = sorted(f"{path} ({list_some(sorted(named))})" for path, named in folders.items() if len(named) > 1)
    warning = f"Names in different folders are taken for one file: {list_some(shared, 3)}. Check that each is."
    return [warning] if shared else []


def _folder_in(cell: str) -> str:
    return cell.replace("\\", "/").removeprefix("./").rpartition("/")[0].casefold()


def _add_fields(found: GatheredRows, pattern: str) -> None:
    read = _read_paths(pattern, sorted({row.path for row in found.rows if row.path}))
    if read.unmatched:
        raise OpenFarmError(
            f"{len(read.unmatched):,} file(s) of {found.where} do not match the pattern {pattern!r}: "
            f"{list_some(read.unmatched)}. Mend the pattern, or rename the files."
        )
    for name, own in found.from_paths.items():
        at = found.header.index(name)
        for row in found.rows:
            value = read.rows[row.path][own] if row.path else row.cells[at]
            if normalize(row.cells[at]) not in ("", normalize(value)):
                raise OpenFarmError(
                    f"{found.table.place(row)}: {name} is {row.cells[at]!r} in the table, but {value!r} in the path "
                    f"{row.path}. Mend one, or give the pattern's field another name."
                )
            row.cells[at] = value


def _read_paths(pattern: str, paths: Sequence[str]) -> PathColumns:
    read = read_paths(pattern, paths)
    if read.ambiguous:
        first = read.ambiguous[0]
        raise OpenFarmError(
            f"{len(read.ambiguous):,} name(s) have more separators than the others, so the pattern {pattern!r} can "
            f"read them in several ways: {list_some(read.ambiguous)}. One is {read.rows[first]}. Rename them, or list "
            "a field's possible values, as in {mood:calm|in_pain}, or end the pattern with {} to skip the rest."
        )
    return read
