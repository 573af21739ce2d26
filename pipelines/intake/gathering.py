"""Gathers all the rows of a dataset from its tables, from its files' paths, or from both."""

from collections.abc import Sequence

from data_contracts.contract import Medium
from data_contracts.errors import OpenFarmError, list_some, suggest
from data_contracts.media.suffixes import MEDIA_SUFFIXES, items_among, medium_of, name_by_suffix
from data_contracts.tables.spelling import normalize
from data_contracts.tables.table import MAX_ROWS, MissingColumn, refuse_many_rows
from pipelines.intake.config import FILE, DatasetConfig, same_column
from pipelines.intake.dataset_rows import DatasetRow, GatheredRows
from pipelines.intake.files import LocalFiles, RecordFiles
from pipelines.intake.media_folder import MediaFolder
from pipelines.intake.pattern import PathColumns, field_names, read_paths
from pipelines.intake.row_files import find_files
from pipelines.intake.table_rows import add_table_rows

_NOT_JOINED = (
    "Tables are stacked, not joined, so each needs every column. A column can also come from the files' paths, as "
    'with pattern = "{site}/audio/{}.wav".'
)


def gather_rows(config: DatasetConfig, files: LocalFiles | RecordFiles) -> GatheredRows:
    stored = config.columns.stored
    fields = field_names(config.pattern) if config.pattern else []
    from_paths = {name: field_name for name in stored for field_name in fields if same_column(name, field_name)}
    found = GatheredRows("", stored, from_paths)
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
    """Return whether the rows are sounds, pictures or a table alone, and a warning of files that no row uses."""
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
        try:
            if len(found.rows) <= MAX_ROWS:
                add_table_rows(found, table, config)
        except MissingColumn as error:
            if len(tables) > 1:
                raise OpenFarmError(f"{error} {_NOT_JOINED}") from error
            raise
    if not found.rows:
        raise OpenFarmError(f"There are no rows in {found.where}: it is empty, or has only a header. Fill it in first.")
    if any(row.file_names is not None for row in found.rows):
        found.media = files.media()
        find_files(found, config, found.media)
    elif config.pattern or not config.columns.prompt:
        raise OpenFarmError(
            f"A model needs something to go on. Under [columns], name the file column of {found.where}"
            + ("." if config.pattern else ", or prompt columns.")
        )
    if config.pattern:
        _add_fields(found, config.pattern)


def _add_fields(found: GatheredRows, pattern: str) -> None:
    read = _read_paths(pattern, sorted({row.path for row in found.rows if row.path}))
    if read.unmatched:
        raise OpenFarmError(
            f"{len(read.unmatched):,} file(s) of {found.where} do not match the pattern {pattern!r}: "
            f"{list_some(read.unmatched)}. Mend the pattern, or rename the files."
        )
    for name, field_name in found.from_paths.items():
        at = found.header.index(name)
        for row in found.rows:
            value = read.rows[row.path][field_name] if row.path else row.cells[at]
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
