"""The audit from start to end."""

from collections.abc import Sequence
from pathlib import Path

from data_contracts.contract import Contract
from data_contracts.errors import OpenFarmError, list_some
from data_contracts.releases.manifest import MANIFEST_FILE, parse_manifest
from data_contracts.releases.references import Location, resolve
from pipelines.audit.columns import choose_groups, choose_labels
from pipelines.audit.content import read_contents
from pipelines.audit.copies import check_copies
from pipelines.audit.file_names import add_fields, likely_animals, point_out_animal
from pipelines.audit.files import CLASS_FOLDER, attach_files, choose_file_column, lie_beside, names_stretches
from pipelines.audit.groups import check_groups
from pipelines.audit.labels import check_label
from pipelines.audit.options import Options
from pipelines.audit.reading import read_splits
from pipelines.audit.report import LEAKS, Report
from pipelines.audit.splits import Split
from pipelines.sources.own_data.column_words import names_a_group, names_an_animal
from pipelines.sources.own_data.pattern import PathColumns


def audit(dataset: str, options: Options, *, sample: bool = False) -> Report:
    """Audit a dataset name from the lock file, a table, a folder, or `owner/name[@revision]`."""
    location = resolve(dataset, sample=sample)
    report = Report(location.name, location.commit)
    contract = _read_contract(location, report)
    splits = read_splits(location, contract, options, report)
    files = splits[0].file_column
    if not files and (not contract or options.file_column or options.pattern):
        files = choose_file_column(splits, options, report)
    fields = add_fields(splits, files, options, report) if files and options.pattern else PathColumns([], {}, [], [])
    folders = [CLASS_FOLDER] if splits[0].file_column and CLASS_FOLDER in splits[0].values else []
    are_explained = CLASS_FOLDER in options.groups or "/" in (options.pattern or "")

    labels = choose_labels(splits, contract, options.label, [] if are_explained else folders, report)
    likely = []
    if files and not any(map(names_a_group, fields.names)):
        likely = likely_animals(splits, files, fields, report.label_columns)[:1]
    groups = choose_groups(splits, contract, options.groups, likely, report)
    if files and not (options.groups or options.pattern or any(map(names_an_animal, groups))):
        point_out_animal(splits, files, report)
    for column in groups:
        check_groups(splits, column, report)
    _check_contents(location, splits, contract, files, options, report)
    for chosen in labels:
        check_label(splits, chosen, [*fields.names, *folders], report)

    if nested := sorted({column for split in splits for column in split.nested_columns}):
        report.skip(f"What is inside the lists or records of {list_some(nested)}.")
    if not report.checked:
        raise OpenFarmError("\n  ".join([f"No check could run on {location.name}. Not checked:", *report.not_checked]))
    report.findings.sort(key=lambda finding: finding.kind not in LEAKS)
    return report


def _check_contents(
    location: Location,
    splits: Sequence[Split],
    contract: Contract | None,
    files: str | None,
    options: Options,
    report: Report,
) -> None:
    # A table's rows stand for the files that they name. Parquet splits hold their own content, unless told otherwise.
    is_table = splits[0].places is not None or options.file_column
    if files and (options.media or (is_table and not any(split.media for split in splits))):
        for split in splits:
            split.file_column = files
        if names_stretches(splits, files):
            report.skip(f"Copies and near copies: rows are stretches of the recordings in {files}, so each is a group.")
            if files not in report.group_columns:
                report.group_columns.append(files)
                check_groups(splits, files, report)
            return
        path = Path(location.name)
        if options.media:
            attach_files(splits, files, options.media, report, required=True)
        elif not location.commit and (path.is_dir() or lie_beside(splits, files, path.parent)):
            attach_files(splits, files, path if path.is_dir() else path.parent, report, required=False)
    for content in read_contents(splits, contract, report):
        check_copies(content, report)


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
