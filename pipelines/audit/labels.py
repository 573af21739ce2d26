"""Runs the checks of one label: missing classes, the row order and columns that give it away."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import groupby

from data_contracts.errors import list_some
from pipelines.audit.columns import LabelToCheck
from pipelines.audit.giveaways import check_columns, check_row_order
from pipelines.audit.report import Report
from pipelines.audit.splits import Split, describe_rows, shorten, whole_splits


def check_label(splits: Sequence[Split], label: LabelToCheck, fields: Collection[str], report: Report) -> None:
    """Check a label in the splits that have it. `fields` are the columns that were read from the file names."""
    labelled = []
    for split in splits:
        names = split.labels(label.column)
        # A test split whose labels are withheld often has -1 throughout.
        if set(names) <= {None, "-1"}:
            report.skip(f"The labels of {split.name}: it has no {label.column}.")
            continue
        labelled.append(split)
        if unlabelled := names.count(None):
            report.skip(f"The labels of {describe_rows({split.name: unlabelled})}, which have no {label.column}.")
    if len({split.side for split in labelled}) < 2:
        return
    counts = Counter(name for split in whole_splits(labelled) for name in split.labels(label.column) if name)
    if len(counts) > max(counts.total() / 2, 10):
        report.skip(f"Missing classes and giveaways: {label.column} has too many different values to be a class.")
        return
    _check_classes(labelled, label, report)
    check_row_order(labelled, label.column, report)
    check_columns(whole_splits(labelled), label, fields, report)


def _check_classes(splits: Sequence[Split], label: LabelToCheck, report: Report) -> None:
    classes = {split: Counter(filter(None, split.labels(label.column))) for split in splits}
    by_side = {side: set().union(*map(classes.__getitem__, same)) for side, same in groupby(splits, lambda s: s.side)}
    lacking = {}
    for name in sorted(set().union(*by_side.values())):
        if sides := [side for side, present in by_side.items() if name not in present]:
            lacking[name] = sides
    if not label.needs_every_class:
        if lacking:
            names = list_some(map(shorten, lacking))
            report.notes.append(f"Of the further label {label.column}, one side lacks {names}.")
        return
    report.ran("missing_class")
    if lacking:
        rows = {split.name: count for split in splits if (count := sum(classes[split][name] for name in lacking))}
        examples = [
            f"{shorten(name)} is not in {' or '.join(sides) if len(sides) < 3 else list_some(sides)}"
            for name, sides in lacking.items()
        ]
        summary = f"A side lacks {len(lacking):,} of the classes of {label.column}, which have {describe_rows(rows)}."
        report.found("missing_class", label.column, rows, summary, examples)
