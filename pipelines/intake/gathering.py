"""Gathers all the rows of a dataset from its tables, from its files' paths, or from both."""

from collections.abc import Sequence

from data_contracts.contract import Medium
from data_contracts.errors import OpenFarmError, list_some, suggest
from data_contracts.media.suffixes import MEDIA_SUFFIXES, items_among, medium_of, name_by_suffix
from data_contracts.tables.spelling import normalize
from data_contracts.tables.table import MAX_ROWS, MissingColumn, Table, refuse_many_rows
from pipelines.intake.config import FILE, DatasetConfig, same_column
from pipelines.intake.dataset_rows import DatasetRow, GatheredRows
from pipelines.intake.files import LocalFiles, RecordFiles
from pipelines.intake.joins import join_table, read_joined, unmatched_warnings
from pipelines.intake.media_folder import MediaFolder
from pipelines.intake.pattern import PathColumns, field_names, read_paths
from pipelines.intake.row_files import check_files, find_files
from pipelines.intake.selection import select_rows
from pipelines.intake.table_rows import add_table_rows, not_joined

_STACKED = (
    "The tables under `table` are stacked, not joined, so each needs every column. A column can also come from a table "
    'under join, or from the files\' paths, as with pattern = "{site}/audio/{}.wav".'
)


def gather_rows(config: DatasetConfig, files: LocalFiles | RecordFiles) -> GatheredRows:
    header = config.columns_to_read
    fields = field_names(config.pattern) if config.pattern else []
    from_paths = {name: field_name for name in header for field_name in fields if same_column(name, field_name)}
    found = GatheredRows("", header, from_paths)
    joined = [read_joined(join, files) for join in config.join]
    unfound = {}
    if config.table:
        unfound = _from_tables(found, config, files, joined)
    else:
        _from_paths(found, config, files.media(), fields, not_joined(config, joined))
    refuse_many_rows(found.where, len(found.rows))
    for row in found.rows:
        for name in found.file_columns if row.path else ():
            row.cells[found.positions[name]] = row.path or ""

    joins = [(table, join.on) for table, join in zip(joined, config.join, strict=True)]
    unmatched = [join_table(found, table, on, config) for table, on in joins]
    if config.where:
        # What a missing file's path would have said is not known, so such a row stays, and stops the build.
        select_rows(found, config, unknown=unfound if config.pattern else ())
    for (table, on), positions in zip(joins, unmatched, strict=True):
        found.warnings += [*filter(None, [table.warning]), *unmatched_warnings(found, table, on, positions)]

    if found.media:
        check_files(found, unfound, config, found.media)
        if others := files.other_files(found.media):
            found.warnings.append(
                f"{len(others):,} file(s) in {found.media.where} are not read, as their suffix is not that of a sound "
                f"or picture that we know: {name_by_suffix(others)}."
            )
    return found


def medium_of_rows(found: GatheredRows, labelled: Sequence[DatasetRow]) -> tuple[Medium, list[str]]:
    """Return whether the rows are sounds, pictures or a table alone, and a warning of files that no row uses."""
    if found.media is None:
        return "table", []
    used = {row.path for row in labelled if row.path}
    examples = {medium_of(path): path for path in sorted(used)}
    kinds = [kind for kind in examples if kind]
    if kinds and labelled[0].is_frame:
        _refuse_frames_without_a_time(found, labelled)
        kinds = ["image"]
    if len(kinds) != 1:
        raise OpenFarmError(
            f"{found.where} names files such as {list_some(examples.values())}. A dataset has sounds or pictures, "
            f"one of the two, in these formats: {' '.join(MEDIA_SUFFIXES)}."
        )
    accounted_for = {*used, *found.unmatched, *(row.path for row in found.rows if not row.is_used)}
    unused = [path for path in set(found.media.paths) if path not in accounted_for and medium_of(path)]
    warning = f"{len(unused):,} file(s) in {found.media.where} are in no labelled row: {name_by_suffix(unused)}."
    return kinds[0], [warning] if unused else []


def _refuse_frames_without_a_time(found: GatheredRows, rows: Sequence[DatasetRow]) -> None:
    """Stop unless each row names either a video and a time, or a still picture and no time."""
    if wrong := [row for row in rows if (medium_of(row.path or "") == "image") == bool(row.span)]:
        row = wrong[0]
        fault = (
            "is a still picture, but has a start. Name the video with its suffix"
            if row.span
            else "has no start. Fill it in"
        )
        raise OpenFarmError(f"{found.table.places(wrong)}: {row.path} {fault}, or remove the row.")


def _from_paths(
    found: GatheredRows, config: DatasetConfig, media: MediaFolder, fields: Sequence[str], needed: Sequence[str]
) -> None:
    named, pattern = config.columns, config.pattern or ""
    found.where, found.media = media.where, media
    found.file_columns = {name for name in needed if name not in found.from_paths}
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
        DatasetRow(0, [cells.get(found.from_paths.get(name, ""), "") for name in found.header], path, path=path)
        for path, cells in read.rows.items()
    ]
    kinds = set(map(medium_of, read.rows))
    found.unmatched = [path for path in read.unmatched if medium_of(path) in kinds]
    if found.unmatched:
        found.warnings.append(
            f"{len(found.unmatched):,} of the {len(found.unmatched) + len(read.rows):,} files in {media.where} do not "
            f"match the pattern, and are left out: {list_some(found.unmatched)}. manifest.json names each."
        )


def _from_tables(
    found: GatheredRows, config: DatasetConfig, files: LocalFiles | RecordFiles, joined: Sequence[Table]
) -> dict[int, list[str]]:
    """Read the rows and find their files. Return the candidates for each row whose file was not found."""
    tables = files.tables(config.table)
    # A glob may fit the joined tables too.
    joined_files = {file.where for file in files.tables([join.table for join in config.join])}
    tables = [table for table in tables if table.where not in joined_files] or tables
    found.where = tables[0].where if len(tables) == 1 else f"the {len(tables):,} tables {', '.join(config.table)}"
    for table in tables:
        try:
            if len(found.rows) <= MAX_ROWS:
                add_table_rows(found, table, config, joined)
        except MissingColumn as error:
            if len(tables) > 1:
                raise OpenFarmError(f"{error} {_STACKED}") from error
            if joined:
                headers = "; ".join(
                    f"{other.where} has {list_some(filter(None, other.header), 30)}" for other in joined
                )
                advice = (
                    f"A joined table may give any column but file, start, end, channel and its own `on`: {headers}."
                )
                raise OpenFarmError(f"{error} {advice}") from error
            raise
    if not found.rows:
        raise OpenFarmError(f"There are no rows in {found.where}: it is empty, or has only a header. Fill it in first.")
    unfound = {}
    if any(row.file_names is not None for row in found.rows):
        found.media = files.media()
        unfound = find_files(found, found.media)
    elif config.pattern or not config.columns.prompt:
        raise OpenFarmError(
            f"A model needs something to go on. Under [columns], name the file column of {found.where}"
            + ("." if config.pattern else ", or prompt columns.")
        )
    if config.pattern:
        _add_fields(found, config.pattern)
    return unfound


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
