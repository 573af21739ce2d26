"""Finds the column that names each row's sound or picture, and then the files that it names."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from data_contracts.errors import OpenFarmError, UsageError, list_some
from data_contracts.media.suffixes import medium_of
from pipelines.audit.columns import existing_column, plain_columns
from pipelines.audit.dataset_files import DatasetFiles
from pipelines.audit.layout import split_of_folder
from pipelines.audit.options import Options
from pipelines.audit.report import Report
from pipelines.audit.splits import Split, whole_splits
from pipelines.intake.column_words import FILE_WORDS, START_WORDS, named_by, names_a_recording
from pipelines.intake.media_folder import MediaFolder


def choose_file_column(splits: Sequence[Split], options: Options, report: Report) -> str | None:
    """Return the column of file names. With --media or --pattern, a name such as `clip` is enough to choose it."""
    if options.file_column:
        return existing_column("--file", options.file_column, splits)
    columns = plain_columns(splits)
    named = named_by(columns, FILE_WORDS)
    with_names = [column for column in [*named, *columns] if _mostly_names_media(splits[0], column)]
    if found := with_names or (named if options.media or options.pattern else []):
        report.notes.append(f"Files: {found[0]} (guessed; set it with --file).")
        return found[0]
    if options.media or options.pattern:
        raise UsageError(f"No column looks like the files' names. Name one of {list_some(columns, 20)} with --file.")
    return None


def _mostly_names_media(split: Split, column: str) -> bool:
    cells = split.column(column)[:100]
    return 2 * sum(medium_of(str(cell)) is not None for cell in cells) > len(cells)


def file_name_columns(split: Split) -> list[str]:
    """Return the columns that `datasets` reads as the names of files."""
    return [column for column in split.values if column.lower().endswith("file_name")]


def names_stretches(splits: Sequence[Split], column: str) -> bool:
    """Return whether rows are calls inside longer recordings, so that two rows of one file are not copies."""
    return _recurs(splits, column) and bool(named_by(plain_columns(splits), START_WORDS))


def recording_columns(splits: Sequence[Split]) -> list[str]:
    """Return the columns that name the recording or video from which several rows were cut."""
    return [
        column
        for column in plain_columns(splits)
        if (names_a_recording(column) and _recurs(splits, column))
        or (_mostly_names_media(splits[0], column) and names_stretches(splits, column))
    ]


def _recurs(splits: Sequence[Split], column: str) -> bool:
    names = [name for split in whole_splits(splits) for name in split.column(column) if name]
    return len(set(names)) < len(names)


def attach_files(splits: Sequence[Split], column: str, files: DatasetFiles, report: Report, *, required: bool) -> None:
    """Let each split read the files that a column names. With `required`, finding none of them is an error."""
    folder = files.location.name
    media = MediaFolder(Path(folder), files.names)
    problems, found = [], {}
    for split in splits:
        paths: list[str | None] = []
        for cell in split.column(column):
            matches = _narrowed(media.matches(str(cell)), split) if cell is not None else []
            paths.append(matches[0] if len(matches) == 1 else None)
            if cell is not None and len(matches) != 1:
                problems.append(f"{cell} could be {' or '.join(matches[:2])}" if matches else f"{cell} is not there")
        found[split] = paths
    located = {path for paths in found.values() for path in paths if path}
    if not (located or required):
        return
    if not located:
        raise OpenFarmError(
            f"No file that {column} names can be found in {folder}: {list_some(problems, 3) or 'it is empty'}. "
            "Check --media and --file."
        )
    files.used |= located
    for split in splits:
        split.media[column] = partial(files.contents, found[split])
    if problems:
        report.miss(f"{len(problems):,} file(s) that cannot be found in {folder}: {list_some(problems, 3)}.")


def _narrowed(matches: list[str], split: Split) -> list[str]:
    """Prefer the matches in a folder of the split's side, such as train/1.wav over test/1.wav."""

    def sides_of(path: str) -> list[str]:
        return [side for _, side in filter(None, map(split_of_folder, path.split("/")[:-1]))]

    return [path for path in matches if split.side in sides_of(path)] or matches


def lie_beside(splits: Sequence[Split], column: str, folder: Path) -> bool:
    """Return whether the column's file names are paths from `folder`."""
    names = (str(name).replace("\\", "/") for name in splits[0].column(column)[:20] if name)
    return any(os.path.isfile(folder / name) for name in names)  # noqa: PTH113 (a name may be too long for a path)
