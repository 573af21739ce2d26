"""What in a table could put one animal on both sides, or misplace a call, though every cell can be read."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from data_contracts.contract import Value
from data_contracts.errors import OpenFarmError, list_some
from data_contracts.tables.rewritten import dates_and_times, rewritten_ids
from data_contracts.tables.spelling import look_alikes, normalize
from data_contracts.tables.table import Table
from pipelines.intake.column_words import named_by, names_a_group
from pipelines.intake.dataset_row import DatasetRow

Groups = Mapping[str, Sequence[Value]]
"""The values of each group column, the animal's first."""

_DITTO_MARKS = {'"', "''", "\u201c", "\u201d", "\u201e", "\u3003", "ditto", "idem"}
_DATE_WORDS = ("date", "datum", "day", "night", "week", "month", "time", "session", "visit", "batch")


def refuse_ditto_marks(table: Table, column: str) -> None:
    for row, cell in zip(table.rows, table.column(column), strict=True):
        if normalize(cell) in _DITTO_MARKS:
            raise OpenFarmError(f"{table.place(row)}: {column} is a ditto mark. Write the value out.")


def refuse_rewritten_ids(table: Table, column: str, cells: Sequence[str]) -> None:
    """An animal would have two ids, or many animals one."""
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
            f"rewritten it, and one animal could be on both sides. {len(found):,} row(s) have such an id: "
            f"{list_some(sorted(rewritten), limit=4)}. Put the ids back from the original, in a column formatted as "
            "text. If they are right as they are, put a letter in front of each."
        )


def unplaced_animals(groups: Groups) -> Iterator[str]:
    """A sentence for each group column that leaves animals out. The card repeats it."""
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
                f"different animals under one id, give each its own, or leave {animal} out of groups."
            )


def site_warnings(animal: str, site: str, values: Groups) -> Iterator[str]:
    """For a site that is no group. Namesakes count as one animal, which leaks nothing."""
    places = _places({animal: values[animal], site: values[site]}, site)
    if shared := [f"{name} ({list_some(sorted(map(str, own)))})" for name, own in places.items() if len(own) > 1]:
        yield (
            f"{animal} {list_some(sorted(shared))} occurs at more than one {site}, and counts as one. If they are "
            f"different animals, give each its own name in {animal}, as by adding its {site}."
        )


def span_warnings(table: Table, rows: Sequence[DatasetRow]) -> Iterator[str]:
    """`rows` are the labelled ones."""
    cut = {row.path for row in rows if row.span}
    if whole := [row for row in rows if row.path in cut and not row.span]:
        raise OpenFarmError(
            f"{table.places(whole)}: the start and end are blank, though other rows cut calls "
            "from the same recording. Fill them in, or remove the rows."
        )
    uses = Counter((row.path, row.channel) for row in rows if row.path and row.path not in cut)
    if repeated := sorted({path for (path, _), count in uses.items() if count > 1}):
        yield f"Several rows name {list_some(repeated)}. If they are calls inside it, name the start and end columns."


def _places(groups: Groups, column: str) -> dict[str, set[Value]]:
    places: dict[str, set[Value]] = defaultdict(set)
    for animal, place in zip(next(iter(groups.values())), groups[column], strict=True):
        if animal:
            places[str(animal)] |= {place} - {None}
    return places
