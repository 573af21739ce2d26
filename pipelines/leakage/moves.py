"""Finds the groups and rows that have moved between training and test since earlier releases."""

from collections import defaultdict
from dataclasses import dataclass

from data_contracts.releases.manifest import KnownRow
from data_contracts.releases.release import Release
from data_contracts.tables.spelling import normalize
from pipelines.leakage.diff import Change, group_sides
from pipelines.leakage.history import History, known_rows, stored_rows
from pipelines.leakage.matches import match_rows, stored_signature


@dataclass(frozen=True)
class Moves:
    groups: list[Change]
    rows: list[Change]
    """This leaves out the rows that moved with a group that kept its name."""
    is_related: bool
    """At least one group or row is known from before."""

    @property
    def all(self) -> list[Change]:
        return self.groups + self.rows


def find_moves(history: History, new: Release) -> Moves:
    after = group_sides(new)
    before = history.sides | group_sides(history.latest)
    before |= {name: before[old] for name, old in respelt_names(before, set(after)).items()}
    shared = sorted(before.keys() & after.keys())
    groups = {name: Change(name, before[name], after[name]) for name in shared if before[name] != after[name]}
    if not (new.manifest and history.rows):
        return Moves(list(groups.values()), [], bool(shared))

    stored, medium = stored_rows(new), new.contract.medium
    rows = sorted(known_rows(new, stored.values()), key=lambda row: row.id)

    def signature_of(row: KnownRow) -> bytes | None:
        # The build has searched the rows that are still on the training side.
        return stored_signature(medium, stored[row.id].media(medium)) if row.side == "test" else None

    matches = match_rows(history, rows, signature_of, near_sides=["train"])
    moved, earlier_sides = [], defaultdict(set)
    for row in rows:
        if match := matches.get(row.id):
            group = stored[row.id].group_id
            earlier_sides[group].add(match.earlier.side)
            if match.changes_side(row.side) and group not in groups:
                moved.append(Change(row.source_path, match.earlier.side, row.side))
    for group, (side, *others) in sorted(earlier_sides.items()):
        if group not in before and not others and side != after.get(group, side):
            groups[group] = Change(f"{group} (a new name)", side, after[group])
    return Moves(list(groups.values()), sorted(moved, key=str), bool(shared or matches))


def respelt_names(known: dict[str, str], names: set[str]) -> dict[str, str]:
    """Map each new name to the vanished name from which it differs only in case or spacing."""
    gone = {normalize(name): name for name in sorted(known) if name not in names}
    return {name: gone[normalize(name)] for name in sorted(names - known.keys()) if normalize(name) in gone}
