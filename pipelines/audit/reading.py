"""Reads a dataset's splits from Parquet files, tables or folders of media, and reports the files left unread."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import PurePosixPath

from data_contracts.contract import Contract
from data_contracts.errors import OpenFarmError, UsageError, list_some
from data_contracts.media.suffixes import items_among, medium_of, name_by_suffix, without_originals
from data_contracts.releases.manifest import CARD_FILE, MANIFEST_FILE
from pipelines.audit.dataset_files import DatasetFiles
from pipelines.audit.file_column import file_name_columns
from pipelines.audit.layout import Configuration, split_of_folder
from pipelines.audit.options import Options
from pipelines.audit.parquet import SHARD_SUFFIXES, read_split
from pipelines.audit.report import Report
from pipelines.audit.splits import Split, stack, unify_column_names
from pipelines.audit.tables import TABLE_SUFFIXES, divide, read_table_split
from pipelines.intake.column_words import side_named_by

CLASS_FOLDER = "folder"
"""Names the column that holds each file's class folder, such as `calm` in train/calm/a.wav."""
_DESCRIPTIONS = (CARD_FILE, MANIFEST_FILE, "dataset_dict.json", "dataset_info.json", "state.json", "cache-*.arrow")
_DOCUMENT_SUFFIXES = ("", ".md", ".txt", ".pdf", ".html", ".json", ".xml", ".yaml", ".toml", ".log", ".py", ".ipynb")
_DATA_SUFFIXES = (*TABLE_SUFFIXES, *SHARD_SUFFIXES, ".zip", ".tar", ".gz", ".tgz", ".7z", ".rar")


def read_splits(
    files: DatasetFiles, configuration: Configuration, contract: Contract | None, options: Options, report: Report
) -> list[Split]:
    """Return the splits that have rows, with earlier sides first, and within a side the largest first."""
    location = files.location
    if files.is_one_file:
        (name,) = location.files
        if name.lower().endswith(SHARD_SUFFIXES):
            whole = read_split(name, "", [files.path(name)])
        else:
            whole = read_table_split(name, "", files, name, options, report)
        splits = divide(whole, options.split_column, report)
    elif shards := [name for name in configuration.files if _is_shard(name) and not files.is_in_zip(name)]:
        splits = _read_shards(files, configuration.by_split(shards), contract, options, report)
    elif location.commit and not any(map(_is_metadata, configuration.files)):
        raise OpenFarmError(
            f"{location.name} has no Parquet files. Try the Hub's conversion, {location.name}@refs/convert/parquet."
        )
    else:
        splits = _read_folder(files, configuration, options, report)
    # Folds go by their names, with 2 before 10.
    splits.sort(key=lambda split: (split.rank, len(split.name) if split.is_fold else -split.rows, split.name))
    unify_column_names(splits)
    report.splits = {split.name: split.rows for split in splits}
    return [split for split in splits if split.rows]


def _is_shard(name: str) -> bool:
    """Return whether a file holds rows. `datasets` keeps the results of `map` beside them, as cache-*.arrow."""
    is_cache = PurePosixPath(name).match("cache-*.arrow")
    return name.lower().endswith(SHARD_SUFFIXES) and not (is_cache or _is_metadata(name))


def _is_metadata(name: str) -> bool:
    """Return whether `datasets` takes this file for the table of the sounds or pictures beside it."""
    return PurePosixPath(name).name.lower() in ("metadata.csv", "metadata.jsonl", "metadata.parquet")


def _read_shards(
    files: DatasetFiles, shards: dict[str, list[str]], contract: Contract | None, options: Options, report: Report
) -> list[Split]:
    where = files.location.name
    files.used.update(*shards.values())  # Those that are left out are reported here, by their split.
    for name in list(shards):
        if not shards[name]:
            report.miss(f"The split {name}: the card lists it, but no Parquet file matches.")
            del shards[name]
        elif contract and name in contract.extra_splits:
            report.skip(f"The extra split {name}, which `python -m pipelines verify` covers.")
            del shards[name]
    if options.split_column:
        paths = [files.path(shard) for name in shards if f"{name}_raw" not in shards for shard in shards[name]]
        return divide(read_split(where, "", paths), options.split_column, report)
    sides = {name: side for name in shards if (side := side_named_by(name))}
    for name in shards:
        if name not in sides:
            report.miss(f"The split {name}: its name does not say whether it is for training or for testing.")
    splits = []
    if len(set(sides.values())) > 1:  # With one side, the audit fails, so download nothing.
        splits = [read_split(name, side, [*map(files.path, shards[name])]) for name, side in sides.items()]
    if len({split.side for split in splits if split.rows}) < 2:
        raise OpenFarmError(
            f"An audit needs rows in a training split and in a test split, and {where} has {list_some(shards)}. "
            "Name the files like train.parquet and test.parquet, list them under data_files in the card, "
            "or name a column of splits or folds with --split-column."
        )
    return splits


def _read_folder(files: DatasetFiles, configuration: Configuration, options: Options, report: Report) -> list[Split]:
    """Read the tables of each split if there are such, and else the folders of sounds or pictures."""
    where = files.location.name
    tables = [name for name in configuration.files if name.lower().endswith(TABLE_SUFFIXES) or _is_metadata(name)]
    advice = f" If {list_some(tables, 3)} has a split or fold column, name that file instead." if tables else ""
    if options.split_column:
        raise UsageError(f"--split-column needs a table, and {where} is a folder.{advice}")
    metadata = [name for name in tables if _is_metadata(name)]
    for candidates in (metadata, [name for name in tables if name not in metadata], tables):
        if splits := _read_tables(files, configuration, candidates, options, report):
            return splits

    splits = _read_media_folders(files, configuration, report)
    if len({split.side for split in splits}) < 2:
        raise OpenFarmError(
            f"{where} has no Parquet files, no tables such as train.csv and test.csv, and no sounds or "
            f"pictures in folders such as train/ and test/, or fold1/ and fold2/.{advice}"
        )
    if options.media or options.file_column:
        raise UsageError(f"--file and --media are for a table, and {where} holds the files. Leave them out.")
    return splits


def _read_tables(
    files: DatasetFiles, configuration: Configuration, tables: list[str], options: Options, report: Report
) -> list[Split]:
    """Return the splits of these tables, or none if they do not give two sides."""
    by_split = {split: names for split, names in configuration.by_split(tables).items() if side_named_by(split)}
    # A metadata file above the splits' folders, or one that the card lists under several, describes them all.
    uses = [name for names in by_split.values() for name in names]
    shared = [name for name in tables if _is_metadata(name) and uses.count(name) != 1]
    if not shared and len({side_named_by(split) for split, names in by_split.items() if names}) < 2:
        return []
    parts: dict[tuple[str, str], list[Split]] = defaultdict(list)
    read = []
    for split, names in by_split.items():
        for name in (name for name in names if name not in shared):
            side = str(side_named_by(split))
            parts[split, side].append(_read_table(split, side, files, name, options, report))
            read.append(name)
    for name in shared:
        whole = _read_table(name, "", files, name, options, report)
        rows = defaultdict(list)
        for column in file_name_columns(whole)[:1]:
            for row, path in enumerate(whole.column(column)):
                rows[configuration.split_of(str(path))].append(row)
        for split_and_side, numbers in rows.items():
            if split_and_side:
                parts[split_and_side].append(whole.part(*split_and_side, numbers))
        if rows.keys() - {None}:
            read.append(name)
            if None in rows:
                report.miss(f"{len(rows[None]):,} row(s) of {name}, whose files are in no split's folder.")
    if len({side for _, side in parts}) < 2:
        return []
    files.used.update(read)
    report.notes.append(f"Splits: {list_some(read)}.")
    return [stack(same) for same in parts.values()]


def _read_table(split: str, side: str, files: DatasetFiles, name: str, options: Options, report: Report) -> Split:
    """Read a table. Paths in a metadata file start at its folder, and are rewritten to start at the dataset's."""
    table, folder = read_table_split(split, side, files, name, options, report), PurePosixPath(name).parent
    for column in file_name_columns(table) if _is_metadata(name) else ():
        paths = [cell and (folder / str(cell).replace("\\", "/")).as_posix() for cell in table.column(column)]
        if not set(paths).isdisjoint(files.names):
            table.values[column] = paths
    return table


def _read_media_folders(files: DatasetFiles, configuration: Configuration, report: Report) -> list[Split]:
    """Return a split for each folder that is named like a side or a fold, or else for files named like train_1.wav."""
    media = items_among(configuration.files)
    found: dict[tuple[str, str], list[str]] = defaultdict(list)
    for path in media:
        if name_and_side := configuration.split_of(path):
            found[name_and_side].append(path)
    if not found:
        for path in media:
            if side := side_named_by(PurePosixPath(path).stem):
                found[side, side].append(path)
    inside = {path for paths in found.values() for path in paths}
    if outside := [path for path in media if path not in inside]:
        # A picture at the top belongs to the card, but a folder of files like the others may be a split.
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


def _class_folder(path: str) -> str | None:
    """Return the folder just inside the split's folder, or else the one just outside it."""
    folders = path.split("/")[:-1]
    at = max((at for at, folder in enumerate(folders) if split_of_folder(folder)), default=len(folders))
    return next(iter(folders[at + 1 :] or folders[:at][-1:]), None)


def report_unread(
    files: DatasetFiles, configurations: Sequence[Configuration], audited: Sequence[Configuration], report: Report
) -> None:
    """Name the files that were not read. If they may hold rows, the audit is incomplete."""
    unread = {name for name in set(files.names) - files.used if not any(map(PurePosixPath(name).match, _DESCRIPTIONS))}
    # A file that was converted to another format has been checked through that copy.
    distinct = set(without_originals(files.names))
    may_leak = {
        name
        for configuration in audited
        for name in unread.intersection(configuration.files, distinct)
        if _may_hold_rows(name, configuration)
    }
    if may_leak:
        report.miss(
            f"{len(may_leak):,} file(s) that may hold rows, but are of another kind than those that were read, or "
            f"are named by no row: {name_by_suffix(may_leak)}."
        )
    left_out = {name for other in configurations if other not in audited for name in other.files}
    if others := unread - may_leak - left_out:
        report.skip(f"{len(others):,} file(s) that are no part of these splits: {name_by_suffix(others)}.")


def _may_hold_rows(name: str, configuration: Configuration) -> bool:
    suffix = PurePosixPath(name).suffix.lower()
    return suffix in _DATA_SUFFIXES or (suffix not in _DOCUMENT_SUFFIXES and bool(configuration.split_of(name)))
