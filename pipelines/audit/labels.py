"""Checks a label for classes that a side lacks, and for columns, ids and row orders that give it away."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby, pairwise

from data_contracts.contract import Value
from data_contracts.errors import list_some
from data_contracts.tables.spelling import normalize
from pipelines.audit.columns import LabelToCheck, plain_columns
from pipelines.audit.report import Report
from pipelines.audit.splits import Split, describe_rows, rows_by_split, shorten, whole_splits
from pipelines.leakage.giveaway import GIVEAWAY_LIMIT, MIN_TEST_ROWS, giveaway_score

Labelled = list[tuple[Value, str]]
"""Pairs each row's value with its label."""

# Below this many changes of label in a shuffled order, a sorted one may be chance.
_MIN_EXPECTED_CHANGES = 9
_NAME_PART = re.compile(r"[^\W\d_]+|[0-9]{1,18}")
_PART_POSITIONS = (0, 1, 2, 3, 4, 5, -1, -2, -3)
_MAX_TRIALS = 10
_MAX_NAME_LENGTH, _MAX_NAME_SPACES = 300, 3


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
    if label.is_measurement or len(counts) > max(counts.total() / 2, 10):
        report.skip(f"Missing classes and giveaways: {label.column} has too many different values to be a class.")
        return
    _check_classes(labelled, label, report)
    _check_row_order(labelled, label.column, report)
    _check_columns(whole_splits(labelled), label, fields, report)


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


def _check_row_order(splits: Sequence[Split], column: str, report: Report) -> None:
    rows, examples, too_few = {}, [], []
    held_out = [split for split in splits if split.is_fold or split.rank > splits[0].rank]
    for split in (split for split in held_out if split.has_order):
        unit = split.place(0).split()[0]
        ordered: Labelled = [
            (split.place(row).split()[-1], name) for row, name in enumerate(split.labels(column)) if name
        ]
        if (runs := _sorted_runs(ordered)) is None:
            too_few.append(split.name)
            continue
        report.ran("row_order")
        if runs:
            rows[split.name] = len(ordered)
            examples += [f"{split.name} {unit}s {run}" for run in runs]
    if too_few:
        report.skip(f"The row order of {list_some(too_few)}: too few rows of {column} to tell it from chance.")
    if rows:
        report.found("row_order", column, rows, f"The order of {describe_rows(rows)} follows {column}.", examples)


def _trials(splits: Sequence[Split], column: str) -> list[tuple[list[Split], list[Split]]]:
    """Return pairs of splits to fit a rule on and splits to try it on. Small folds are tried together."""
    first = [split for split in splits if split.rank == splits[0].rank]
    folds = [split for split in first if split.is_fold]
    count = min(len(folds), _MAX_TRIALS, sum(fold.rows for fold in folds) // MIN_TEST_ROWS)
    trials = []
    for test in [*(folds[start::count] for start in range(count)), list(splits[len(first) :])]:
        answers = [name for split in test for name in split.labels(column) if name]
        train = [split for split in first if split not in test]
        if train and len(answers) >= MIN_TEST_ROWS and len(set(answers)) > 1:
            trials.append((train, test))
    return trials


def _check_columns(splits: Sequence[Split], label: LabelToCheck, fields: Collection[str], report: Report) -> None:
    if not (trials := _trials(splits, label.column)):
        report.skip(
            f"Columns that give {label.column} away: it takes {MIN_TEST_ROWS} test rows, of two classes or more."
        )
        return
    report.ran("label_giveaway")
    if label.hidden:
        report.skip("Whether the columns that are hidden from models tell the label.")
    for column in plain_columns(splits):
        # A field is judged as a part of the name that it is from.
        if column == label.column or column in label.hidden or column in fields:
            continue
        is_file = column == splits[0].file_column
        in_folders = is_file and _in_class_folders(_labelled(splits, column, label.column))
        if in_folders or (is_file and label.column in fields):
            named = "Each folder is" if in_folders else "Each file is"
            report.notes.append(f"{named} named after its class. That is no leak, unless a model sees the paths.")
            # Names inside such folders often repeat the class, and paths are to be hidden anyway.
            continue
        told: list[Split] = []
        examples: list[str] = []
        for train, test in trials:
            known, unseen = (_labelled(side, column, label.column) for side in (train, test))
            if found := _predicts(known, unseen) or (column not in label.shown and _name_predicts(known, unseen)):
                told += [split for split in test for name in split.labels(label.column) if name]
                examples = examples or found
        if rows := rows_by_split(told):
            summary = f"{column} gives {label.column} away, for {describe_rows(rows)}."
            report.found("label_giveaway", column, rows, summary, examples)


def _in_class_folders(rows: Labelled) -> bool:
    inside = sum(normalize(name) in map(normalize, re.split(r"[/\\]", str(path))[:-1]) for path, name in rows)
    return inside >= GIVEAWAY_LIMIT * len(rows)


def _labelled(splits: Sequence[Split], column: str, label_column: str) -> Labelled:
    return [
        (value, name)
        for split in splits
        for value, name in zip(split.column(column), split.labels(label_column), strict=True)
        if name
    ]


def _score(train: Labelled, test: Labelled) -> float:
    train_values, test_values = ([value for value, _ in rows] for rows in (train, test))
    train_labels, test_labels = ([name for _, name in rows] for rows in (train, test))
    return giveaway_score(train_values, train_labels, test_values, test_labels)


def _predicts(train: Labelled, test: Labelled, what: str = "the value") -> list[str]:
    """Return examples if a rule that is fitted on the training rows gets nearly all the test rows right."""
    if (score := _score(train, test)) < GIVEAWAY_LIMIT:
        return []
    instances = {name: value for value, name in reversed(test)}
    lines = [f"{shorten(instances[name])} is {shorten(name)}" for name in sorted(instances)]
    return [f"a rule on {what} has a balanced accuracy of {score:.2f}", *lines]


def _name_predicts(train: Labelled, test: Labelled) -> list[str]:
    """Return examples if the order of ids or file names, or a word or number in them, tells the label."""
    if not all(_may_be_name(value) for value, _ in train + test):
        return []
    if runs := _runs_by_value(train + test):
        return runs
    for position, train_parts, test_parts in _name_parts(train, test):
        if runs := _runs_by_value(train_parts + test_parts):
            return [f"the numbers or words {run}" for run in runs]
        # Many parts are tried, so one must also hold within the training rows to count as more than luck.
        examples = _predicts(train_parts, test_parts, f"word or number {position} of the name")
        if examples and _score(train_parts[::2], train_parts[1::2]) >= 0.9:
            return examples
    return []


def _may_be_name(value: Value) -> bool:
    if isinstance(value, str):
        return len(value) <= _MAX_NAME_LENGTH and value.count(" ") <= _MAX_NAME_SPACES
    return not isinstance(value, float)


def _name_parts(*sides: Labelled) -> Iterator[tuple[str, Labelled, Labelled]]:
    train, test = (
        [(_NAME_PART.findall(value) if isinstance(value, str) else [], name) for value, name in side] for side in sides
    )
    most = max(len(parts) for parts, _ in train)
    for position in (position for position in _PART_POSITIONS if -most < position < most):
        place = str(position + 1) if position >= 0 else f"{-position} from the end"
        yield place, _part_at(train, position), _part_at(test, position)


def _part_at(rows: list[tuple[list[str], str]], position: int) -> Labelled:
    chosen = ((parts[position] if -len(parts) <= position < len(parts) else "", name) for parts, name in rows)
    return [(int(part) if part.isdecimal() else part or None, name) for part, name in chosen]


def _runs_by_value(rows: Labelled) -> list[str] | None:
    """Sort the rows by their value, and return `_sorted_runs` of that order. Return None if many values repeat.

    Both sides are sorted together, as a cut fitted on the training side would misplace test rows at the ends of runs.
    """
    uses = Counter(value for value, _ in rows)
    unique = [(value, name) for value, name in rows if value is not None and uses[value] == 1]
    if len(unique) < 0.9 * len(rows):
        return None
    return _sorted_runs(sorted(unique, key=lambda row: (isinstance(row[0], str), row[0])))


def _sorted_runs(ordered: Labelled) -> list[str] | None:
    """Describe the runs of equal labels. Return [] if the order looks random, and None if too few rows can tell."""
    counts = Counter(name for _, name in ordered)
    expected = len(ordered) - sum(count**2 for count in counts.values()) / max(len(ordered), 1)
    if expected < max(_MIN_EXPECTED_CHANGES, 2 * len(counts)):
        return None
    changes = sum(one != other for (_, one), (_, other) in pairwise(ordered))
    if changes > len(counts) - 1 + (1 - GIVEAWAY_LIMIT) * expected:
        return []
    runs = (list(run) for _, run in groupby(ordered, key=lambda row: row[1]))
    return [f"{shorten(run[0][0])} to {shorten(run[-1][0])} are all {shorten(run[0][1])}" for run in runs]
