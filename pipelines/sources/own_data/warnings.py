"""What in a table could put one animal on both sides, or misplace a call, though every cell can be read."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from data_contracts.contract import Value
from data_contracts.errors import OpenFarmError, list_some
from data_contracts.tables.spelling import look_alikes, normalize
from data_contracts.tables.table import Table

Groups = Mapping[str, Sequence[Value]]
"""The values of each group column, the animal's first."""

_DITTO_MARKS = {'"', "''", "\u201c", "\u201d", "\u201e", "\u3003", "ditto", "idem"}


def refuse_ditto_marks(table: Table, column: str) -> None:
    for row, cell in zip(table.rows, table.column(column), strict=True):
        if normalize(cell) in _DITTO_MARKS:
            raise OpenFarmError(f"{table.where}, line {row.number}: {column} is a ditto mark. Write the value out.")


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


def span_warnings(table: Table, files: Mapping[int, str], spans: Sequence[tuple[float, float] | None]) -> Iterator[str]:
    """`files` holds the file of each labelled row, by the row's index."""
    cut = {file for index, file in files.items() if spans[index]}
    if whole := [table.rows[index].number for index, file in files.items() if file in cut and not spans[index]]:
        raise OpenFarmError(
            f"{table.where}, line(s) {list_some(whole)}: the start and end are blank, though other rows cut calls "
            "from the same recording. Fill them in, or remove the rows."
        )
    uses = Counter(file for file in files.values() if file not in cut)
    if repeated := sorted(file for file, rows in uses.items() if rows > 1):
        yield f"Several rows name {list_some(repeated)}. If they are calls inside it, name the start and end columns."


def _places(groups: Groups, column: str) -> dict[str, set[Value]]:
    places: dict[str, set[Value]] = defaultdict(set)
    for animal, place in zip(next(iter(groups.values())), groups[column], strict=True):
        if animal:
            places[str(animal)] |= {place} - {None}
    return places
