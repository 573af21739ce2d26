"""Finds what differs between two releases of one dataset."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from data_contracts.contract import UNIDENTIFIED, Value, side_of
from data_contracts.releases.release import Release
from pipelines.leakage.history import known_row
from pipelines.leakage.same_rows import same_rows

RowsById = dict[str, dict[str, Value]]


@dataclass(frozen=True)
class Change:
    subject: str
    old: Value
    new: Value

    def __str__(self) -> str:
        return f"{self.subject}: {self.old} -> {self.new}"


@dataclass(frozen=True)
class GroupChanges:
    added: list[str]
    dropped: list[str]
    renamed: list[str]
    """Each text gives the old and the new name of a group or an animal, and how many rows it has."""


@dataclass(frozen=True)
class RowChanges:
    splits: dict[str, tuple[set[str], set[str]]]
    """Each split has its row ids before and after."""
    added: list[str]
    dropped: list[str]
    relabelled: list[Change]
    edited: list[str]
    """These rows have other media, or other values in a field that a model is shown."""
    groups: GroupChanges


def changed_settings(old: Release, new: Release) -> list[Change]:
    if old.manifest is None or new.manifest is None:
        return []
    before, after = old.manifest.recipe, new.manifest.recipe
    keys = sorted(before.keys() | after.keys())
    return [Change(key, before.get(key), after.get(key)) for key in keys if before.get(key) != after.get(key)]


def changed_rows(old: Release, new: Release) -> RowChanges:
    old_splits, new_splits = _read(old), _read(new)
    before, after = _all_rows(old_splits), _all_rows(new_splits)
    reasons = {drop.source_path: f" ({drop.reason})" for drop in new.manifest.dropped} if new.manifest else {}
    label_columns = dict.fromkeys(task.label_column for task in new.contract.tasks)
    inputs = [column.name for column in new.contract.columns if column.role == "prompt"]
    inputs = [name for name in (*inputs, "content_sha256") if name not in label_columns]

    relabelled, edited = [], []
    for row_id, path in _by_path(after, before.keys() & after.keys()):
        was, now = before[row_id], after[row_id]
        relabelled += [
            Change(f"{path}, {column}", was.get(column), now.get(column))
            for column in label_columns
            if was.get(column) != now.get(column)
        ]
        if columns := [column for column in inputs if was.get(column) != now.get(column)]:
            edited.append(f"{path}: {', '.join(columns)}")
    return RowChanges(
        splits={
            split: (set(old_splits.get(split, ())), set(new_splits.get(split, ())))
            for split in sorted(old_splits | new_splits)
        },
        added=[path for _, path in _by_path(after, after.keys() - before.keys())],
        dropped=[path + reasons.get(path, "") for _, path in _by_path(before, before.keys() - after.keys())],
        relabelled=relabelled,
        edited=edited,
        groups=_changed_groups(before, after, _earlier_ids(old, before, new, after), new.contract.animal_column),
    )


def _earlier_ids(old: Release, before: RowsById, new: Release, after: RowsById) -> dict[str, str]:
    """Map each row's id to its id in the old release. A table row's id changes with its animal's name."""
    if not (old.manifest and new.manifest):
        return {row_id: row_id for row_id in before.keys() & after.keys()}
    earlier = [known_row(row, old.contract) for row in before.values()]
    rows = [known_row(row, new.contract) for row in after.values()]
    return {row_id: row.id for row_id, row in same_rows(earlier, rows, new.contract.medium).items()}


def _changed_groups(before: RowsById, after: RowsById, earlier_ids: dict[str, str], animal: str | None) -> GroupChanges:
    """Return the groups that were added, dropped and renamed. A renamed one counts as neither of the others."""
    names: Counter[tuple[str, str]] = Counter()
    for row_id, earlier_id in earlier_ids.items():
        was, now = before[earlier_id], after[row_id]
        if was["group_id"] != now["group_id"]:
            names[str(was["group_id"]), str(now["group_id"])] += 1
        elif animal in was and animal in now and was[animal] != now[animal]:
            names[f"{animal}={was[animal]}", f"{animal}={now[animal]}"] += 1
    old, new = ({str(row["group_id"]) for row in rows.values()} - {UNIDENTIFIED} for rows in (before, after))
    gone, came = old - new, new - old
    kept = {name for pair in names if pair[0] in gone and pair[1] in came for name in pair}
    renamed = [f"{one} -> {other}: {count:,} row(s)" for (one, other), count in sorted(names.items())]
    return GroupChanges(sorted(came - kept), sorted(gone - kept), renamed)


def group_sides(release: Release) -> dict[str, str]:
    """Return each group's side. In a dataset with no manifest, that may be `test and train`."""
    if release.manifest:
        return release.manifest.sides
    sides: dict[str, set[str]] = defaultdict(set)
    for split, rows in _read(release).items():
        for row in rows.values():
            sides[str(row["group_id"])].add(side_of(split))
    return {group: " and ".join(sorted(found)) for group, found in sides.items()}


def _read(release: Release) -> dict[str, RowsById]:
    # The earlier SoundWel's `raw` is all of its source, and so on no side.
    splits = [split for split in release.splits if release.manifest or split != "raw"]
    return {split: {row.id: row.values for row in release.rows(split)} for split in splits}


def _all_rows(splits: dict[str, RowsById]) -> RowsById:
    return {row_id: row for rows in splits.values() for row_id, row in rows.items()}


def _by_path(rows: RowsById, ids: set[str]) -> list[tuple[str, str]]:
    return sorted(((row_id, str(rows[row_id]["source_path"])) for row_id in ids), key=lambda pair: pair[::-1])
