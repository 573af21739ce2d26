"""Reads fields from the files' names by a given pattern, or without one, looks for a field that names the animal."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from data_contracts.errors import OpenFarmError, UsageError, list_some
from data_contracts.tables.table import normalize_header
from pipelines.audit.groups import group_key
from pipelines.audit.options import Options
from pipelines.audit.report import Report
from pipelines.audit.splits import Split, shorten
from pipelines.intake.column_words import names_a_split, side_named_by
from pipelines.intake.pattern import PathColumns, draft_pattern, read_paths

_MIN_ANIMALS = 3
_NUMBERED = re.compile(r"(\D*)\d+\W*")


def add_fields(splits: Sequence[Split], column: str, options: Options, report: Report) -> PathColumns:
    """Make each field of the pattern a column of the splits, and return the fields that were added."""
    paths = _paths(splits, column)
    try:
        fields = read_paths(str(options.pattern), paths)
    except OpenFarmError as error:
        raise UsageError(str(error)) from error
    if not fields.rows:
        raise UsageError(
            f"The pattern {options.pattern!r} fits none of the names in {column}, such as {list_some(paths[:2])}. "
            f"Start from {draft_pattern(paths)[0]!r}."
        )
    if fields.unmatched:
        report.skip(
            f"{len(fields.unmatched):,} name(s) that the pattern does not fit: {list_some(fields.unmatched, 3)}."
        )
    if fields.ambiguous:
        report.skip(f"Whether the fields are shifted in names with more separators: {list_some(fields.ambiguous, 3)}.")

    taken = {normalize_header(name) for split in splits for name in split.values}
    names = [name for name in fields.names if normalize_header(name) not in taken]
    if shadowed := [name for name in fields.names if name not in names]:
        report.skip(f"The pattern's {list_some(shadowed)}: a column has that name. Rename the field to use both.")
    for split in splits:
        for name in names:
            split.values[name] = [fields.rows.get(str(path), {}).get(name) for path in split.column(column)]
    return replace(fields, names=names)


def point_out_animal(splits: Sequence[Split], column: str, report: Report) -> None:
    pattern, fields = draft_pattern(_paths(splits, column))
    if not (likely := likely_animals(splits, column, fields, report.label_columns)):
        return
    described = []
    for name in likely[:2]:
        sides = defaultdict(set)
        for split in splits:
            for path in split.column(column):
                if row := fields.rows.get(str(path)):
                    sides[row[name]].add(split.side)
        shared = sum(len(seen_on) > 1 for seen_on in sides.values())
        where = "in more than one fold" if splits[0].is_fold else "on two sides"
        place = re.sub(r"(\d+)", r" \1", name)
        some = ", ".join(map(shorten, sorted(sides)[:3]))
        described.append(f"{place} has {len(sides):,} values, such as {some}, and {shared:,} of them are {where}")
    report.skip(f"Whether the names in {column} hold an animal: {'. Also, '.join(described)}.")
    report.suggested_pattern = re.sub(r"\{(\w*)\}", lambda field: "{animal}" if field[1] == likely[0] else "*", pattern)


def likely_animals(splits: Sequence[Split], column: str, fields: PathColumns, labels: Sequence[str]) -> list[str]:
    """Return the fields whose values recur and are not a label, a split or a running number, the likeliest first."""
    likely = {}
    for name in fields.names:
        values = {path: group_key(row[name]) for path, row in fields.rows.items()}
        distinct = set(values.values())
        if not _MIN_ANIMALS <= len(distinct) <= len(values) / 2 or name in labels or names_a_split(name):
            continue
        if all(side_named_by(value) or value.startswith("fold") for value in distinct):
            continue
        if not (_counts_takes(name, fields) or any(_is_label(values, splits, column, label) for label in labels)):
            # Bare numbers may be days or sessions, and a field with few values may be a breed or a sex.
            likely[name] = (all(value.isdecimal() for value in distinct), -len(distinct))
    return sorted(likely, key=likely.__getitem__)


def _counts_takes(name: str, fields: PathColumns) -> bool:
    """Return whether a field is a number at the end that only tells apart files which are otherwise named alike."""
    numbered = [_NUMBERED.fullmatch(row[name]) for row in fields.rows.values()]
    prefixes = [found[1] for found in numbered if found]
    if name != fields.names[-1] or len(prefixes) < 0.9 * len(numbered) or len(set(prefixes)) > 1:
        return False
    rest = {tuple(value for other, value in row.items() if other != name) for row in fields.rows.values()}
    return len(fields.names) > 1 and len(rest) <= len(fields.rows) / 2


def _is_label(values: Mapping[str, str], splits: Sequence[Split], column: str, label: str) -> bool:
    pairs = {
        (values[str(path)], name)
        for split in splits
        for path, name in zip(split.column(column), split.labels(label), strict=True)
        if name and str(path) in values
    }
    return len(pairs) == len({value for value, _ in pairs}) == len({name for _, name in pairs})


def _paths(splits: Sequence[Split], column: str) -> list[str]:
    return list(dict.fromkeys(str(path) for split in splits for path in split.column(column) if path is not None))
