"""Reports animals, owners and sites that are on two sides."""

from collections import defaultdict
from collections.abc import Sequence

from data_contracts.contract import Value
from data_contracts.errors import list_some
from data_contracts.tables.spelling import NO_VALUE, look_alikes, normalize
from pipelines.audit.report import MAX_EXAMPLES, Report
from pipelines.audit.splits import Split, describe_rows, rows_by_split, shorten


def check_groups(splits: Sequence[Split], column: str, report: Report) -> None:
    members: dict[str, list[Split]] = defaultdict(list)
    spelling: dict[str, Value] = {}
    for split in splits:
        for value in split.column(column):
            members[group := group_key(value)].append(split)
            spelling.setdefault(group, value)
    if unknown := members.pop("", None):
        report.skip(f"The groups of {describe_rows(rows_by_split(unknown))}, which have no {column}.")
    if len({split.side for rows in members.values() for split in rows}) < 2:
        return
    report.ran("group_overlap")

    for alike in look_alikes(members):
        if len({split.side for group in alike for split in members[group]}) > 1:
            names = list_some(shorten(spelling[group]) for group in alike)
            report.skip(f"Whether {names} are one {column}, on two sides.")

    leaked = {}
    for group, rows in members.items():
        present = set(rows)
        later = {split for split in present if any(other.is_before(split) for other in present)}
        if later:
            leaked[group] = [split for split in rows if split in later]
    if not leaked:
        return
    affected = rows_by_split(split for rows in leaked.values() for split in rows)
    largest = sorted(leaked, key=lambda group: (-len(leaked[group]), group))[:MAX_EXAMPLES]
    examples = [f"{shorten(spelling[group])}: {describe_rows(rows_by_split(members[group]))}" for group in largest]
    values = f"{len(leaked):,} values of {column} are" if len(leaked) > 1 else f"1 value of {column} is"
    where = "in more than one fold" if all(split.is_fold for split in splits) else "on two sides"
    report.found("group_overlap", column, affected, f"{values} {where}, with {describe_rows(affected)}.", examples)


def group_key(value: Value) -> str:
    """Return an id without its case and spacing, or "" if it says that the group is unknown."""
    group = "" if value is None else normalize(str(value))
    return "" if group in NO_VALUE else group
