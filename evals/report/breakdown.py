"""Scores a run separately for each value of a column of the release, for `--by COLUMN`."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from data_contracts.errors import OpenFarmError, UsageError, list_some, suggest
from data_contracts.support.console import say
from evals.report.boards import Board
from evals.report.entries import Entry
from evals.scores.metrics import METRICS
from evals.scores.summarize import Scorer
from evals.scores.summary import Part

NO_VALUE = "(no value)"


class Breakdown(NamedTuple):
    column: str
    parts: dict[str, Part]
    values: int
    """This counts all the column's values, even if only the largest parts are listed."""
    metrics: list[str]


def check_column(boards: Sequence[Board], by: str) -> None:
    """Raise an error if no task has the column, or if a run's data is gone. Warn of the tasks that lack it."""
    entries = [entry for board in boards for entry in board.entries if entry.scored]
    if gone := [entry.name for entry in entries if entry.task is None]:
        raise OpenFarmError(f"--by needs the data of {list_some(gone)}. Build or download that release again.")
    lacking = [entry for entry in entries if _column(by, _columns(entry)) is None]
    if entries and len(lacking) == len(entries):
        known = dict.fromkeys(name for entry in entries for name in _columns(entry))
        raise UsageError(f"The data has no column {by!r}. {suggest(by, known)}")
    if lacking:
        say(f"warning: there is no column {by!r} in {list_some(dict.fromkeys(e.info.name for e in lacking))}.")


def value_of(entry: Entry, by: str) -> dict[str, str]:
    """Return each row's value of the column, by row id, or nothing if the task has no such column."""
    if (column := _column(by, _columns(entry))) is None:
        return {}
    values = {id: example.info.get(column) for id, example in entry.examples.items()}
    return {id: NO_VALUE if value in (None, "") else str(value) for id, value in values.items()}


def breakdown(board: Board, entry: Entry, by: str | None) -> Breakdown | None:
    if not (by and entry.scored and (column := _column(by, _columns(entry)))):
        return None
    values = value_of(entry, by)
    results = [result.model_copy(update={"facet": values.get(result.id, NO_VALUE)}) for result in entry.scored]
    scorer = Scorer.of_run(entry.info, entry.run.plan, results, entry.run.baselines)
    parts = scorer.parts([result.facet for result in results])
    # A correlation with raw scores holds only within one source.
    suits_parts = METRICS[board.metric].is_for_parts and METRICS[board.metric].family != "raw scores"
    first = board.metric if suits_parts else entry.scores.headline
    metrics = list(dict.fromkeys([first, entry.scores.headline, "accuracy"]))
    return Breakdown(column, parts, len({result.facet for result in results}), metrics)


def _columns(entry: Entry) -> Collection[str]:
    return dict.fromkeys(name for example in entry.examples.values() for name in example.info)


def _column(asked: str, columns: Collection[str]) -> str | None:
    """Find a column in any letter case, or by a first word that only it has, such as `cat` for `cat_id`."""
    wanted = asked.casefold()
    equal = [name for name in columns if name.casefold() == wanted]
    longer = [name for name in columns if name.casefold().startswith((f"{wanted}_", f"{wanted} "))]
    found = [asked] if asked in columns else equal or longer
    return found[0] if len(found) == 1 else None
