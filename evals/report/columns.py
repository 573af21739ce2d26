"""Finds the columns of a release that `--by` and `--pool` name, and reads their values."""

from collections.abc import Collection, Sequence

from data_contracts.errors import OpenFarmError, UsageError, list_some, suggest
from data_contracts.support.console import say
from evals.report.boards import Board
from evals.report.entries import Entry


def check_column(boards: Sequence[Board], asked: str, flag: str) -> None:
    """Raise an error if no task has the column, or if a run's data is gone. Warn of the tasks that lack it."""
    entries = [entry for board in boards for entry in board.entries if entry.scored]
    if gone := [entry.name for entry in entries if entry.task is None]:
        raise OpenFarmError(f"{flag} needs the data of {list_some(gone)}. Build or download that release again.")
    lacking = [entry for entry in entries if find_column(entry, asked) is None]
    if entries and len(lacking) == len(entries):
        known = dict.fromkeys(name for entry in entries for name in _columns(entry))
        raise UsageError(f"The data has no column {asked!r}. {suggest(asked, known)}")
    if lacking:
        say(f"warning: there is no column {asked!r} in {list_some(dict.fromkeys(e.info.name for e in lacking))}.")


def find_column(entry: Entry, asked: str) -> str | None:
    """Find a column in any letter case, or by a first word that only it has, such as `cat` for `cat_id`."""
    wanted, columns = asked.casefold(), _columns(entry)
    equal = [name for name in columns if name.casefold() == wanted]
    longer = [name for name in columns if name.casefold().startswith((f"{wanted}_", f"{wanted} "))]
    found = [asked] if asked in columns else equal or longer
    return found[0] if len(found) == 1 else None


def values_of(entry: Entry, column: str) -> dict[str, str]:
    """Return the column's values by row id, without the rows that have none."""
    values = {id: example.info.get(column) for id, example in entry.examples.items()}
    return {id: str(value) for id, value in values.items() if value not in (None, "")}


def _columns(entry: Entry) -> Collection[str]:
    return dict.fromkeys(name for example in entry.examples.values() for name in example.info)
