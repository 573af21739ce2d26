"""Sounds and pictures on disk: those that a table's column names, and those in folders such as train/ and test/."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path, PurePosixPath

from data_contracts.contract import Value
from data_contracts.errors import OpenFarmError, UsageError, list_some
from pipelines.audit.columns import existing_column, plain_columns
from pipelines.audit.dataset_files import DatasetFiles
from pipelines.audit.layout import FOLD, Configuration, side_of_split
from pipelines.audit.options import Options
from pipelines.audit.report import Report
from pipelines.audit.splits import Split, whole_splits
from pipelines.intake.column_words import FILE_WORDS, START_WORDS, named_by, names_a_recording, words_of
from pipelines.intake.media_files import medium_of
from pipelines.intake.media_folder import MediaFolder

CLASS_FOLDER = "folder"
"""The column that a folder of files gets for its inner folders."""
_FOLD_FOLDER = re.compile(r"fold[\s_-]*0*(\d+)", re.IGNORECASE)


def read_folders(
    files: DatasetFiles, configuration: Configuration, media: Sequence[str], report: Report
) -> list[Split]:
    """A split for each folder that is named like a side or fold. The folder beside it in a file's path is the class."""
    found: dict[tuple[str, str], list[str]] = defaultdict(list)
    for path in media:
        if name_and_side := split_of_file(path, configuration):
            found[name_and_side].append(path)
    if not found:
        for path in media:
            if side := side_of_split(PurePosixPath(path).stem):
                found[side, side].append(path)
    inside = {path for paths in found.values() for path in paths}
    if outside := [path for path in media if path not in inside]:
        # A picture at the top is the card's. A folder of files like the others may be a split.
        kinds = set(map(medium_of, inside))
        note = report.miss if any("/" in path and medium_of(path) in kinds for path in outside) else report.skip
        note(f"{len(outside):,} file(s) in no folder of a split or fold: {list_some(outside, limit=3)}.")
    files.used.update(media)
    has_classes = len(set(map(_class_folder, inside))) > 1
    splits = []
    for (name, side), paths in found.items():
        split = Split(name, side, len(paths), file_column="file", places=[""] * len(paths), has_order=False)
        split.values["file"] = [*paths]
        split.media["file"] = partial(files.contents, paths)
        if has_classes:
            split.values[CLASS_FOLDER] = [*map(_class_folder, paths)]
        splits.append(split)
    return splits


def split_of_file(path: str, configuration: Configuration) -> tuple[str, str] | None:
    """Return the name and side of a file's split: that which the card gives it, or else that of its deepest folder."""
    if configuration.splits:
        names = [name for name, listed in configuration.splits.items() if path in listed]
    else:
        names = path.split("/")[-2::-1]
    return next(filter(None, map(_split_of_folder, names)), None)


def _class_folder(path: str) -> str | None:
    folders = path.split("/")[:-1]
    at = max((at for at, folder in enumerate(folders) if _split_of_folder(folder)), default=len(folders))
    return next(iter(folders[at + 1 :] or folders[:at][-1:]), None)


def _split_of_folder(folder: str) -> tuple[str, str] | None:
    if fold := _FOLD_FOLDER.fullmatch(folder):
        return FOLD + fold[1], FOLD + fold[1]
    return (folder, side) if (side := side_of_split(folder)) else None


def choose_file_column(splits: Sequence[Split], options: Options, report: Report) -> str | None:
    """The column that holds the names of sounds or pictures, or with --media or --pattern one that is named so."""
    if options.file_column:
        return existing_column("--file", options.file_column, splits)
    columns = plain_columns(splits)
    named = named_by(columns, FILE_WORDS)
    with_names = [
        column for column in dict.fromkeys([*named, *columns]) if _mostly_names_media(splits[0].column(column)[:100])
    ]
    if found := with_names or (named if options.media or options.pattern else []):
        report.notes.append(f"Files: {found[0]} (guessed; set it with --file).")
        return found[0]
    if options.media or options.pattern:
        raise UsageError(f"No column looks like the files' names. Name one of {list_some(columns, 20)} with --file.")
    return None


def _mostly_names_media(cells: Sequence[Value]) -> bool:
    return 2 * sum(medium_of(str(cell)) is not None for cell in cells) > len(cells)


def file_name_columns(split: Split) -> list[str]:
    """Return the columns that `datasets` reads as the names of files."""
    return [column for column in split.values if column.lower().endswith("file_name")]


def names_stretches(splits: Sequence[Split], column: str) -> bool:
    """Whether rows are calls inside longer recordings, so that two rows of one file are no copies."""
    return _recurs(splits, column) and any(set(words_of(name)) & {*START_WORDS} for name in plain_columns(splits))


def recording_columns(splits: Sequence[Split]) -> list[str]:
    """Return the columns that name the recording or video from which several rows were cut."""
    return [
        column
        for column in plain_columns(splits)
        if (names_a_recording(column) and _recurs(splits, column))
        or (_mostly_names_media(splits[0].column(column)[:100]) and names_stretches(splits, column))
    ]


def _recurs(splits: Sequence[Split], column: str) -> bool:
    names = [name for split in whole_splits(splits) for name in split.column(column) if name]
    return len(set(names)) < len(names)


def attach_files(splits: Sequence[Split], column: str, files: DatasetFiles, report: Report, *, required: bool) -> None:
    """Let each split read its files. A folder that holds none of them is an error if it is `required`."""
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
    """Of train/1.wav and test/1.wav, the one in the split's own folder."""
    if len(matches) < 2:
        return matches
    own = [
        path
        for path in matches
        if any((named := _split_of_folder(folder)) and named[1] == split.side for folder in path.split("/")[:-1])
    ]
    return own or matches


def lie_beside(splits: Sequence[Split], column: str, folder: Path) -> bool:
    """Whether the names are paths from the table's own folder."""
    names = (str(name).replace("\\", "/") for name in splits[0].column(column)[:20] if name)
    return any(os.path.isfile(folder / name) for name in names)  # noqa: PTH113 (a name may be too long for a path)
