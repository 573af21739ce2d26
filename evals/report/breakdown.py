"""Scores a run separately for each value of a column of the release, for `--by COLUMN`."""

from collections.abc import Sequence
from typing import NamedTuple

from evals.report.boards import Board
from evals.report.columns import find_column, values_of
from evals.report.entries import Entry
from evals.scores.metrics import METRICS
from evals.scores.summarize import Scorer
from evals.scores.summary import Part

NO_VALUE = "(no value)"


class Breakdown(NamedTuple):
    position: int
    """This is the column's place among those that were asked for."""
    column: str
    parts: dict[str, Part]
    values: int
    """This counts all the column's values, even if only the largest parts are listed."""
    metrics: list[str]


def breakdowns(board: Board, entry: Entry, by: Sequence[str]) -> list[Breakdown]:
    columns = [find_column(entry, asked) for asked in by] if entry.scored else []
    return [_breakdown(board, entry, position, column) for position, column in enumerate(columns) if column]


def _breakdown(board: Board, entry: Entry, position: int, column: str) -> Breakdown:
    values = values_of(entry, column)
    results = [result.model_copy(update={"facet": values.get(result.id, NO_VALUE)}) for result in entry.scored]
    facets = [result.facet for result in results]
    parts = Scorer.of_run(entry.info, entry.run.plan, results, entry.run.baselines).parts(facets)
    # A correlation with raw scores holds only within one source.
    suits_parts = METRICS[board.metric].is_for_parts and (
        entry.scores.is_measurement or METRICS[board.metric].family not in ("raw scores", "ranks")
    )
    first = board.metric if suits_parts else entry.scores.headline
    metrics = list(
        dict.fromkeys(
            [first, entry.scores.headline, "mean_absolute_error" if entry.scores.is_measurement else "accuracy"]
        )
    )
    return Breakdown(position, column, parts, len(set(facets)), metrics)
