"""Sounds and pictures on disk: those that a table's column names, and those in folders such as train/ and test/."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from data_contracts.contract import Value
from data_contracts.errors import OpenFarmError, UsageError, list_some
from data_contracts.support.files import file_digest
from pipelines.audit.columns import existing_column, plain_columns
from pipelines.audit.layout import FOLD, side_of_split
from pipelines.audit.options import Options
from pipelines.audit.report import Report
from pipelines.audit.splits import Split
from pipelines.sources.own_data.column_words import FILE_WORDS, START_WORDS, named_by, words_of
from pipelines.sources.own_data.media_files import MediaFolder, medium_of

CLASS_FOLDER = "folder"
"""The column that a folder of files gets for its inner folders."""
_MAX_FILE_BYTES = 256 * 2**20
_FOLD_FOLDER = re.compile(r"fold[\s_-]*0*(\d+)", re.IGNORECASE)


def read_folders(root: Path, files: Sequence[str], report: Report) -> list[Split]:
    """A split for each folder that is named like a side or fold. The folder beside it in a file's path is the class."""
    found: dict[tuple[str, str], list[tuple[str, str | None]]] = defaultdict(list)
    outside = []
    for path in files:
        folders = path.split("/")[:-1]
        # The deepest, as in train_test_split/train/ or training_data/test/.
        named = [(at, key) for at, folder in enumerate(folders) if (key := _split_of_folder(folder))]
        if named:
            at, name_and_side = named[-1]
            found[name_and_side].append((path, next(iter(folders[at + 1 :] or folders[:at][-1:]), None)))
        else:
            outside.append(path)
    if outside:
        report.skip(f"{len(outside):,} file(s) in no folder of a split or fold: {list_some(outside, limit=3)}.")
    has_classes = len({folder for own in found.values() for _, folder in own}) > 1
    splits = []
    for (name, side), own in found.items():
        split = Split(name, side, len(own), file_column="file", places=[""] * len(own))
        split.values["file"] = [path for path, _ in own]
        split.media["file"] = partial(_contents, [root / path for path, _ in own])
        if has_classes:
            split.values[CLASS_FOLDER] = [folder for _, folder in own]
        splits.append(split)
    return splits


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


def names_stretches(splits: Sequence[Split], column: str) -> bool:
    """Whether rows are calls inside longer recordings, so that two rows of one file are no copies."""
    names = [name for split in splits for name in split.column(column) if name]
    has_start = any(word in START_WORDS for name in plain_columns(splits) for word in words_of(name))
    return has_start and len(set(names)) < len(names)


def attach_files(splits: Sequence[Split], column: str, folder: Path, report: Report, *, required: bool) -> None:
    """Let each split read its files. A folder that holds none of them is an error if it is `required`."""
    if not folder.is_dir():
        raise UsageError(f"--media {folder} is not a folder. Name the one that holds the sounds or pictures.")
    media = MediaFolder(folder)
    problems, located, contents = [], 0, {}
    for split in splits:
        paths: list[Path | None] = []
        for cell in split.column(column):
            matches = _narrowed(media.matches(str(cell)), split) if cell is not None else []
            paths.append(folder / matches[0] if len(matches) == 1 else None)
            located += len(matches) == 1
            if cell is not None and len(matches) != 1:
                problems.append(f"{cell} could be {' or '.join(matches[:2])}" if matches else f"{cell} is not there")
        contents[split] = partial(_contents, paths)
    if not (located or required):
        return
    if not located:
        raise OpenFarmError(
            f"No file that {column} names can be found in {folder}: {list_some(problems, 3) or 'it is empty'}. "
            "Check --media and --file."
        )
    for split in splits:
        split.media[column] = contents[split]
    if problems:
        report.skip(f"{len(problems):,} file(s) that cannot be found in {folder}: {list_some(problems, 3)}.")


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


def _contents(paths: Sequence[Path | None]) -> Iterator[bytes | None]:
    for path in paths:
        if path is None:
            yield None
        elif path.stat().st_size > _MAX_FILE_BYTES:  # Too large to decode, so its hash can stand for its bytes.
            yield file_digest(path).encode()
        else:
            yield path.read_bytes()
