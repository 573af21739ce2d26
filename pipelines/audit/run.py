"""The audit from start to end."""

from collections.abc import Sequence
from pathlib import Path

from data_contracts.contract import Contract
from data_contracts.errors import OpenFarmError, UsageError, list_some
from data_contracts.releases.manifest import CARD_FILE, MANIFEST_FILE, parse_manifest
from data_contracts.releases.references import Location, resolve
from data_contracts.support.files import decode_text
from pipelines.audit.columns import choose_groups, choose_labels
from pipelines.audit.content import read_contents
from pipelines.audit.copies import check_copies
from pipelines.audit.groups import check_groups
from pipelines.audit.labels import check_label
from pipelines.audit.layout import SIDES, find_splits, side_of_split
from pipelines.audit.report import Report
from pipelines.audit.splits import Split, read_split, unify_column_names


def audit(dataset: str, *, groups: Sequence[str] = (), label: str | None = None, sample: bool = False) -> Report:
    """Audit a dataset name from the lock file, a folder of Parquet splits, or `owner/name[@revision]`."""
    location = resolve(dataset, sample=sample)
    if not location.commit and Path(location.name).is_file():
        raise UsageError(f"{dataset} is a file. Name the folder that holds the training and test splits.")
    report = Report(location.name, location.commit)
    contract = _read_contract(location, report)
    splits = _read_splits(location, contract, report)
    labels = choose_labels(splits, contract, label, report)
    for column in choose_groups(splits, contract, groups, report):
        check_groups(splits, column, report)
    for content in read_contents(splits, contract, report):
        check_copies(content, report)
    for chosen in labels:
        check_label(splits, chosen, report)
    if nested := sorted({column for split in splits for column in split.nested_columns}):
        report.skip(f"What is inside the lists or records of {list_some(nested)}.")
    if not report.checked:
        raise OpenFarmError("\n  ".join([f"No check could run on {location.name}. Not checked:", *report.not_checked]))
    return report


def _read_contract(location: Location, report: Report) -> Contract | None:
    if MANIFEST_FILE not in location.files:
        return None
    try:
        manifest = parse_manifest(location.fetch(MANIFEST_FILE).read_bytes(), MANIFEST_FILE)
    except OpenFarmError:
        report.notes.append(f"{MANIFEST_FILE} is not a release manifest that this program reads, so it was ignored.")
        return None
    if manifest.source.synthetic:
        report.notes.append("This is SYNTHETIC sample data.")
    return manifest.contract


def _read_splits(location: Location, contract: Contract | None, report: Report) -> list[Split]:
    """The splits that have rows and a side: earlier sides first, and on each the largest first."""
    if not (parquet_files := [name for name in location.files if name.lower().endswith(".parquet")]):
        converted = f"Try the Hub's conversion, {location.name}@refs/convert/parquet."
        remedy = converted if location.commit else "Save each split as one, such as train.parquet and test.parquet."
        raise OpenFarmError(f"{location.name} has no Parquet files. {remedy}")
    card = decode_text(location.fetch(CARD_FILE).read_bytes(), CARD_FILE)[0] if CARD_FILE in location.files else ""
    files = find_splits(parquet_files, card, report)
    extra = contract.extra_splits if contract else {}
    sides = {name: side for name in files if name not in extra and (side := side_of_split(name))}
    for name in files:
        if name in extra:
            report.skip(f"The extra split {name}, which `python -m pipelines verify` covers.")
        elif name not in sides:
            report.skip(f"The split {name}: its name does not say whether it is for training or for testing.")
    splits = []
    if len(set(sides.values())) > 1:  # Else nothing is worth downloading.
        splits = [read_split(name, side, [*map(location.fetch, files[name])]) for name, side in sides.items()]
        splits.sort(key=lambda split: (list(SIDES).index(split.side), -split.rows, split.name))
        unify_column_names(splits)
    report.splits = {split.name: split.rows for split in splits}
    if len({split.side for split in splits if split.rows}) < 2:
        raise OpenFarmError(
            f"An audit needs rows in a training split and in a test split, and {location.name} has {list_some(files)}. "
            "Name the files like train.parquet and test.parquet, or list them under data_files in the card."
        )
    return [split for split in splits if split.rows]
