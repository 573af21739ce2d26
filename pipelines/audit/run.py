"""Runs an audit: reads each configuration of a dataset, chooses its columns, and runs every check."""

from collections.abc import Sequence
from pathlib import Path

from data_contracts.contract import Contract
from data_contracts.errors import OpenFarmError, UsageError, list_some, suggest
from data_contracts.media.suffixes import medium_of, name_by_suffix
from data_contracts.releases.manifest import CARD_FILE, MANIFEST_FILE, parse_manifest
from data_contracts.releases.references import Location, resolve
from data_contracts.support.files import decode_text
from pipelines.audit.columns import choose_groups, choose_labels
from pipelines.audit.content import read_contents
from pipelines.audit.copies import check_copies
from pipelines.audit.dataset_files import DatasetFiles
from pipelines.audit.file_column import (
    attach_files,
    choose_file_column,
    file_name_columns,
    lie_beside,
    names_stretches,
    recording_columns,
)
from pipelines.audit.file_names import add_fields, likely_animals, point_out_animal
from pipelines.audit.groups import check_groups
from pipelines.audit.labels import check_label
from pipelines.audit.layout import Configuration, find_configurations
from pipelines.audit.options import Options
from pipelines.audit.reading import CLASS_FOLDER, read_splits, report_unread
from pipelines.audit.report import LEAKS, Report
from pipelines.audit.splits import Split
from pipelines.intake.column_words import names_a_group, names_an_animal
from pipelines.intake.pattern import PathColumns


def audit(dataset: str, options: Options, *, sample: bool = False) -> Report:
    """Audit a dataset name from the lock file, a table, a folder, or `owner/name[@revision]`."""
    location = resolve(dataset, sample=sample)
    report = Report(location.name, location.commit)
    contract = _read_contract(location, report)
    dataset_files = DatasetFiles(location)
    dataset_files.open_zips()
    card = decode_text(location.fetch(CARD_FILE).read_bytes(), CARD_FILE)[0] if CARD_FILE in location.files else ""
    configurations = find_configurations(dataset_files.names, card, report)
    chosen = _choose(configurations, options.configuration, report)
    failures = []
    for configuration in chosen:
        try:
            part = _audit_configuration(dataset_files, configuration, contract, options)
        except OpenFarmError as error:
            failures.append(error)
            report.miss(f"The configuration {configuration.name}: {error}")
        else:
            report.add(part, configuration.name, is_named=len(chosen) > 1)
    if len(failures) == len(chosen):
        raise failures[0]
    if not dataset_files.is_one_file:
        report_unread(dataset_files, configurations, chosen, report)
    report.findings.sort(key=lambda finding: finding.kind not in LEAKS)
    return report


def _choose(configurations: list[Configuration], name: str | None, report: Report) -> list[Configuration]:
    if name is None:
        return configurations
    names = [configuration.name or "default" for configuration in configurations]
    if name not in names:
        raise UsageError(f"--config {name}: {report.dataset} has no such configuration. {suggest(name, names)}")
    if others := [other for other in names if other != name]:
        report.skip(f"The {len(others):,} other configuration(s), which --config leaves out: {list_some(others)}.")
    return [configurations[names.index(name)]]


def _audit_configuration(
    dataset_files: DatasetFiles, configuration: Configuration, contract: Contract | None, options: Options
) -> Report:
    report = Report(dataset_files.location.name)
    splits = read_splits(dataset_files, configuration, contract, options, report)
    file_column = splits[0].file_column
    if not file_column and (not contract or options.file_column or options.pattern):
        file_column = choose_file_column(splits, options, report)
    fields = PathColumns([], {}, [], [])
    if file_column and options.pattern:
        fields = add_fields(splits, file_column, options, report)
    folders = [CLASS_FOLDER] if splits[0].file_column and CLASS_FOLDER in splits[0].values else []
    are_explained = CLASS_FOLDER in options.groups or "/" in (options.pattern or "")

    labels = choose_labels(splits, contract, options.label, [] if are_explained else folders, report)
    likely = []
    if file_column and not any(map(names_a_group, fields.names)):
        likely = likely_animals(splits, file_column, fields, report.label_columns)[:1]
    groups = choose_groups(splits, contract, options.groups, likely, report)
    if file_column and not (options.groups or options.pattern or any(map(names_an_animal, groups))):
        point_out_animal(splits, file_column, report)
    for column in groups:
        check_groups(splits, column, report)
    _check_contents(dataset_files, splits, contract, file_column, options, report)
    for chosen in labels:
        check_label(splits, chosen, [*fields.names, *folders], report)

    if nested := sorted({column for split in splits for column in split.nested_columns}):
        report.skip(f"What is inside the lists or records of {list_some(nested)}.")
    if not report.checked:
        raise OpenFarmError("\n  ".join([f"No check could run on {report.dataset}. Not checked:", *report.not_checked]))
    if set(report.checked).isdisjoint(LEAKS):
        report.miss("Leaks of any kind: there were neither groups nor content to compare.")
    return report


def _check_contents(
    dataset_files: DatasetFiles,
    splits: Sequence[Split],
    contract: Contract | None,
    file_column: str | None,
    options: Options,
    report: Report,
) -> None:
    location, holds_media = dataset_files.location, any(split.media for split in splits)
    folder = Path(location.name).parent if dataset_files.is_one_file else Path(location.name)
    is_beside = bool(file_column) and not location.commit and lie_beside(splits, str(file_column), folder)
    # A table's rows stand for the files that they name. Parquet rows are the content, unless a flag says not.
    is_table = splits[0].places is not None or options.file_column or is_beside
    stands_for_files = file_column and (options.media or (is_table and not holds_media))
    recordings = [] if contract else recording_columns(splits)
    if file_column and stands_for_files:
        for split in splits:
            split.file_column = file_column
        if names_stretches(splits, file_column):
            cause = f"rows are stretches of the recordings in {file_column}, so each is a group"
            report.skip(f"Copies and near copies: {cause}.")
            _check_recordings(splits, [file_column, *recordings], report)
            dataset_files.used.update(filter(medium_of, dataset_files.names))
            return
        recordings = [column for column in recordings if column != file_column]
        if options.media or (is_beside and dataset_files.is_one_file):
            _attach_from(options.media or folder, splits, file_column, report, required=bool(options.media))
            dataset_files.used.update(filter(medium_of, dataset_files.names))
        elif not dataset_files.is_one_file:
            for column in dict.fromkeys([file_column, *file_name_columns(splits[0])]):
                attach_files(splits, column, dataset_files, report, required=False)
    _check_recordings(splits, recordings, report)
    for content in read_contents(splits, contract, report):
        check_copies(content, report)


def _check_recordings(splits: Sequence[Split], columns: Sequence[str], report: Report) -> None:
    for column in columns:
        if column not in (*report.group_columns, *report.label_columns):
            report.notes.append(f"Rows that share their {column} are from one recording, which counts as a group.")
            report.group_columns.append(column)
            check_groups(splits, column, report)


def _attach_from(folder: Path, splits: Sequence[Split], column: str, report: Report, *, required: bool) -> None:
    if not folder.is_dir():
        raise UsageError(f"--media {folder} is not a folder. Name the one that holds the sounds or pictures.")
    media = DatasetFiles(Location(str(folder)))
    attach_files(splits, column, media, report, required=required)
    if unnamed := [name for name in media.names if medium_of(name) and name not in media.used]:
        report.skip(f"{len(unnamed):,} file(s) in {folder} that no row names: {name_by_suffix(unnamed)}.")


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
