"""Checks the group columns for ids and gaps that could put one animal on both sides."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from data_contracts.contract import Value
from data_contracts.errors import OpenFarmError, list_some
from data_contracts.tables.rewritten import dates_and_times, rewritten_ids
from data_contracts.tables.spelling import look_alikes, normalize
from data_contracts.tables.table import Table
from pipelines.intake.column_words import named_by, names_a_group

Groups = Mapping[str, Sequence[Value]]
"""Maps each group column to its value in each row. The animal's column is first."""

_DITTO_MARKS = {'"', "''", "\u201c", "\u201d", "\u201e", "\u3003", "ditto", "idem"}
_DATE_WORDS = ("date", "datum", "day", "night", "week", "month", "time", "session", "visit", "batch")


def refuse_ditto_marks(table: Table, column: str, cells: Sequence[str]) -> None:
    for row, cell in zip(table.rows, cells, strict=True):
        if normalize(cell) in _DITTO_MARKS:
            raise OpenFarmError(f"{table.place(row)}: {column} is a ditto mark. Write the value out.")


def refuse_rewritten_ids(table: Table, column: str, cells: Sequence[str]) -> None:
    """Stop at ids that a spreadsheet rewrote, as one animal would have two ids, or many animals one."""
    ids = set(cells) - {""}
    # A recording day is a fair group.
    may_be_dates = bool(named_by([column], _DATE_WORDS)) or (
        not names_a_group(column) and len(dates_and_times(ids)) == len(ids)
    )
    if rewritten := rewritten_ids(ids, may_be_dates=may_be_dates):
        found = [(row, cell) for row, cell in zip(table.rows, cells, strict=True) if cell in rewritten]
        row, cell = found[0]
        raise OpenFarmError(
            f"{table.place(row)}: the id {cell} in {column} is {rewritten[cell]}, so a spreadsheet seems to have "
            f"rewritten it, and one {column} could be on both sides. {len(found):,} row(s) have such an id: "
            f"{list_some(sorted(rewritten), limit=4)}. Put the ids back from the original, in a column formatted as "
            "text. If they are right as they are, put a letter in front of each."
        )


def unplaced_animals(groups: Groups) -> Iterator[str]:
    """Yield a sentence for each group column, such as the farm, that some animals have no value in."""
    animal, *shared = groups
    for column in shared:
        if unplaced := sorted(name for name, places in _places(groups, column).items() if not places):
            yield (
                f"No row gives the {column} of {animal} {list_some(unplaced)}, so that {column} may be on both sides "
                "unnoticed."
            )


def group_warnings(groups: Groups) -> Iterator[str]:
    animal, *shared = groups
    yield from (f"{sentence} Fill it in on every row." for sentence in unplaced_animals(groups))
    for column, values in groups.items():
        if alike := [" and ".join(map(repr, ids)) for ids in look_alikes({str(value) for value in values if value})]:
            yield f"In {column}, these look alike but count as two: {list_some(alike)}. If they are one, spell it so."
    for column in shared:
        if roaming := sorted(name for name, places in _places(groups, column).items() if len(places) > 1):
            yield (
                f"{animal} {list_some(roaming)} has more than one {column}, and these now stay together. If they are "
                f"not the same {animal}, give each its own id, or write {_together(column, animal)} in groups."
            )


def site_warnings(animal: str, site: str, values: Groups) -> Iterator[str]:
    """Warn of an animal's name that occurs at several sites, since it counts as one animal."""
    places = _places({animal: values[animal], site: values[site]}, site)
    if shared := [f"{name} ({list_some(sorted(map(str, sites)))})" for name, sites in places.items() if len(sites) > 1]:
        yield (
            f"{animal} {list_some(sorted(shared))} occurs at more than one {site}, and counts as one. If they are "
            f"not the same {animal}, give each its own name, or write {_together(site, animal)} in groups."
        )


def _together(place: str, animal: str) -> str:
    return f'["{place}", "{animal}"] in place of "{animal}"'


def _places(groups: Groups, column: str) -> dict[str, set[Value]]:
    """Return the values that each animal has in a column."""
    places: dict[str, set[Value]] = defaultdict(set)
    for animal, place in zip(next(iter(groups.values())), groups[column], strict=True):
        if animal:
            places[str(animal)] |= {place} - {None}
    return places
