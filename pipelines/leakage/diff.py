"""What differs between two releases of one dataset."""

from collections import defaultdict
from dataclasses import dataclass

from data_contracts.contract import Value, side_of
from data_contracts.releases.release import Release

Rows = dict[str, dict[str, Value]]
"""By row id."""


@dataclass(frozen=True)
class Change:
    subject: str
    old: Value
    new: Value

    def __str__(self) -> str:
        return f"{self.subject}: {self.old} -> {self.new}"


@dataclass(frozen=True)
class RowChanges:
    splits: dict[str, tuple[set[str], set[str]]]
    """The row ids of each split, before and after."""
    added: list[str]
    dropped: list[str]
    relabelled: list[Change]
    edited: list[str]
    """Rows whose media or prompt-safe fields changed."""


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
    )


def group_sides(release: Release) -> dict[str, str]:
    """In an earlier release a side may be `test and train`."""
    if release.manifest:
        return release.manifest.sides
    sides: dict[str, set[str]] = defaultdict(set)
    for split, rows in _read(release).items():
        for row in rows.values():
            sides[str(row["group_id"])].add(side_of(split))
    return {group: " and ".join(sorted(found)) for group, found in sides.items()}


def _read(release: Release) -> dict[str, Rows]:
    # The earlier SoundWel's `raw` is all of its source, and so on no side.
    splits = [split for split in release.splits if release.manifest or split != "raw"]
    return {split: {row.id: row.values for row in release.rows(split)} for split in splits}


def _all_rows(splits: dict[str, Rows]) -> Rows:
    return {row_id: row for rows in splits.values() for row_id, row in rows.items()}


def _by_path(rows: Rows, ids: set[str]) -> list[tuple[str, str]]:
    return sorted(((row_id, str(rows[row_id]["source_path"])) for row_id in ids), key=lambda pair: pair[::-1])
