"""From what the user named to its splits: files for each split, one table with a split column, or folders of media."""

from pathlib import Path, PurePosixPath

from data_contracts.contract import Contract
from data_contracts.errors import OpenFarmError, UsageError, list_some
from data_contracts.releases.manifest import CARD_FILE
from data_contracts.releases.references import Location
from data_contracts.support.files import decode_text
from pipelines.audit.files import read_folders
from pipelines.audit.layout import find_splits, side_of_split, split_in_name
from pipelines.audit.options import Options
from pipelines.audit.parquet import read_split
from pipelines.audit.report import Report
from pipelines.audit.splits import Split, unify_column_names
from pipelines.audit.tables import TABLE_SUFFIXES, divide, read_table_split
from pipelines.sources.own_data.media_files import medium_of


def read_splits(location: Location, contract: Contract | None, options: Options, report: Report) -> list[Split]:
    """The splits that have rows and a side: earlier sides first, and on each the largest first."""
    path = Path(location.name)
    if not location.commit and path.is_file():
        is_parquet = path.suffix.lower() == ".parquet"
        whole = (
            read_split(path.name, "", [path]) if is_parquet else read_table_split(path.name, "", path, options, report)
        )
        splits = divide(whole, options.split_column, report)
    elif parquet_files := [name for name in location.files if name.lower().endswith(".parquet")]:
        splits = _read_parquet(location, parquet_files, contract, options, report)
    elif location.commit:
        raise OpenFarmError(
            f"{location.name} has no Parquet files. Try the Hub's conversion, {location.name}@refs/convert/parquet."
        )
    else:
        splits = _read_folder(location, options, report)
    # Folds go by their names, with 2 before 10.
    splits.sort(key=lambda split: (split.rank, len(split.name) if split.is_fold else -split.rows, split.name))
    unify_column_names(splits)
    report.splits = {split.name: split.rows for split in splits}
    return [split for split in splits if split.rows]


def _read_parquet(
    location: Location, parquet_files: list[str], contract: Contract | None, options: Options, report: Report
) -> list[Split]:
    card = decode_text(location.fetch(CARD_FILE).read_bytes(), CARD_FILE)[0] if CARD_FILE in location.files else ""
    files = find_splits(parquet_files, card, report)
    for name in [name for name in files if contract and name in contract.extra_splits]:
        report.skip(f"The extra split {name}, which `python -m pipelines verify` covers.")
        del files[name]
    if options.split_column:
        shards = [shard for name, own in files.items() if f"{name}_raw" not in files for shard in own]
        return divide(read_split(location.name, "", [*map(location.fetch, shards)]), options.split_column, report)
    sides = {name: side for name in files if (side := side_of_split(name))}
    for name in files:
        if name not in sides:
            report.skip(f"The split {name}: its name does not say whether it is for training or for testing.")
    splits = []
    if len(set(sides.values())) > 1:  # Else nothing is worth downloading.
        splits = [read_split(name, side, [*map(location.fetch, files[name])]) for name, side in sides.items()]
    if len({split.side for split in splits if split.rows}) < 2:
        raise OpenFarmError(
            f"An audit needs rows in a training split and in a test split, and {location.name} has {list_some(files)}. "
            "Name the files like train.parquet and test.parquet, list them under data_files in the card, "
            "or name a column of splits or folds with --split-column."
        )
    return splits


def _read_folder(location: Location, options: Options, report: Report) -> list[Split]:
    """A table for each split if there are such, and else folders of sounds or pictures."""
    tables = [name for name in location.files if name.lower().endswith(TABLE_SUFFIXES)]
    advice = f" If {list_some(tables, 3)} has a split or fold column, name that file instead." if tables else ""
    if options.split_column:
        raise UsageError(f"--split-column needs a table, and {location.name} is a folder.{advice}")
    named = [
        (split, side, name) for name in tables if (side := side_of_split(split := split_in_name(PurePosixPath(name))))
    ]
    if len({side for _, side, _ in named}) > 1 and len({split for split, _, _ in named}) == len(named):
        report.notes.append(f"Splits: {list_some(name for _, _, name in named)}.")
        return [read_table_split(split, side, location.fetch(name), options, report) for split, side, name in named]

    splits = read_folders(Path(location.name), [*filter(medium_of, location.files)], report)
    if len({split.side for split in splits}) < 2:
        raise OpenFarmError(
            f"{location.name} has no Parquet files, no tables such as train.csv and test.csv, and no sounds or "
            f"pictures in folders such as train/ and test/, or fold1/ and fold2/.{advice}"
        )
    if options.media or options.file_column:
        raise UsageError(f"--file and --media are for a table, and {location.name} holds the files. Leave them out.")
    if tables:
        report.skip(f"What is in {list_some(tables, 3)}.")
    return splits
