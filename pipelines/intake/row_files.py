"""Finds the sound or picture that each row of a table names, and refuses rows whose file is missing or in doubt."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import PurePath, PurePosixPath

from data_contracts.errors import OpenFarmError, list_some
from data_contracts.tables.spelling import normalize
from pipelines.intake.config import DatasetConfig
from pipelines.intake.dataset_rows import DatasetRow, GatheredRows
from pipelines.intake.media_folder import MediaFolder


def find_files(found: GatheredRows, media: MediaFolder) -> dict[int, list[str]]:
    """Set each row's `path`. Return the candidates, none or several, at the position of each row that gets none."""

    @cache
    def candidates(names: tuple[str, ...] | None, table: str) -> list[str]:
        if names is None:
            return []
        paths_first = sorted(names, key=lambda name: not _folder_in(name))
        options = [media.matches(name, table) for name in paths_first] or [media.recordings_of(table)]
        return next((paths for paths in options if len(paths) == 1), max(options, key=len))

    unfound = {}
    for at, row in enumerate(found.rows):
        paths = candidates(row.file_names, row.where)
        if len(paths) == 1:
            found.rows[at] = replace(row, path=paths[0])
        else:
            unfound[at] = paths
    return unfound


def check_files(
    found: GatheredRows, unfound: Mapping[int, list[str]], config: DatasetConfig, media: MediaFolder
) -> None:
    """Stop if the file of a row that is used and labelled is missing, or could be one of several."""
    no_label = set(map(normalize, ("", *config.missing)))
    needs_path = [*found.from_paths, *found.file_columns]
    labels_need_paths = config.columns.label[0] in found.from_paths or any(
        key in needs_path for key in config.join_keys
    )
    table, problems = found.table, []
    for at, paths in unfound.items():
        row = found.rows[at]
        if row.is_used and (labels_need_paths or normalize(row.cells[0]) not in no_label):
            problem = f"could be {list_some(paths)}" if paths else "is not there"
            if row.file_names == ():
                name = PurePosixPath(row.where).name
                problems.append(f"  {row.where}: the recording that {name} is named after {problem}")
            elif row.file_names and row.file_names[0]:
                problems.append(f"  {table.place(row)}: {row.file_names[0]} {problem}")
            else:
                problems.append(f"  {table.place(row)}: the row names no file")
    if problems := list(dict.fromkeys(problems)):
        heading = f"{len(problems):,} file(s) named in {found.where} cannot be found in {media.where}:"
        raise OpenFarmError("\n".join([heading, *problems, "Add the files, or mend or remove these rows."]))
    used = [row for row in found.rows if row.is_used]
    _refuse_borrowed_files(used, media)
    found.warnings += _namesake_warnings(used)


def _refuse_borrowed_files(rows: Sequence[DatasetRow], media: MediaFolder) -> None:
    """Stop if a table's files lie beside it, except for one that would be taken from beside another table."""
    by_name_alone = {
        (row.where, row.path) for row in rows if row.path and not any(map(_folder_in, row.file_names or ()))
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
    """Warn where rows name different folders, such as day1/a.wav and day2/a.wav, but lead to one file."""
    folders: dict[str, set[str]] = defaultdict(set)
    for path, names in {(row.path, row.file_names) for row in rows if row.path}:
        folders[path].update(filter(None, map(_folder_in, names or ())))
    shared = sorted(f"{path} ({list_some(sorted(named))})" for path, named in folders.items() if len(named) > 1)
    warning = f"Names in different folders are taken for one file: {list_some(shared, 3)}. Check that each is."
    return [warning] if shared else []


def _folder_in(cell: str) -> str:
    return cell.replace("\\", "/").removeprefix("./").rpartition("/")[0].casefold()
