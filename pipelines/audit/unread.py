"""Names the files that an audit did not read, and decides whether a leak could hide in them."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from data_contracts.releases.manifest import CARD_FILE, MANIFEST_FILE
from pipelines.audit.dataset_files import DatasetFiles
from pipelines.audit.layout import Configuration
from pipelines.audit.parquet import SHARD_SUFFIXES
from pipelines.audit.report import Report
from pipelines.audit.tables import TABLE_SUFFIXES
from pipelines.intake.media_files import name_by_suffix, without_originals

_DESCRIPTIONS = (CARD_FILE, MANIFEST_FILE, "dataset_dict.json", "dataset_info.json", "state.json", "cache-*.arrow")
_DOCUMENT_SUFFIXES = ("", ".md", ".txt", ".pdf", ".html", ".json", ".xml", ".yaml", ".toml", ".log", ".py", ".ipynb")
_DATA_SUFFIXES = (*TABLE_SUFFIXES, *SHARD_SUFFIXES, ".zip", ".tar", ".gz", ".tgz", ".7z", ".rar")


def report_unread(
    files: DatasetFiles, configurations: Sequence[Configuration], audited: Sequence[Configuration], report: Report
) -> None:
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
