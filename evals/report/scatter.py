"""Places a measurement's predictions against its true values, in a panel for each site."""

from collections import defaultdict
from typing import NamedTuple

from data_contracts.support.files import sha256
from evals.report.entries import Entry
from evals.runs.results import Result
from evals.validation.folds import SITE

_MOST_PANELS, _MOST_POINTS = 8, 400
Point = tuple[float, float]
"""A point lies in a square of side 100, whose origin is at the top left."""


class Panel(NamedTuple):
    site: str | None
    """This is None for the panel of all the rows, or of those that have no panel of their own."""
    rows: int
    points: list[Point]
    with_site_held_out: list[Point]


class Scatter(NamedTuple):
    low: float
    high: float
    """Both axes of every panel run from `low` to `high`, so the diagonal is a perfect answer."""
    panels: list[Panel]
    is_sample: bool


def scatter(entry: Entry) -> Scatter | None:
    answered = [result for result in entry.scored if result.status == "ok" and result.prediction]
    if not (entry.scores.is_measurement and answered):
        return None
    true = [float(result.target) for result in answered]
    given = [
        float(answer) for result in answered for answer in (str(result.prediction), result.ladder.get(SITE)) if answer
    ]
    # A wild answer is drawn at the edge, so that it does not squeeze the rest.
    room = max(true) - min(true) or 1
    low, high = max(min(true + given), min(true) - room), min(max(true + given), max(true) + room)

    def point(result: Result, answer: str) -> Point:
        x, y = (min(max((float(text) - low) / (high - low or 1), 0), 1) for text in (result.target, answer))
        return round(100 * x, 1), round(100 - 100 * y, 1)

    sites = list(entry.rows_by_site)
    shown = sites[: _MOST_PANELS - (len(sites) > _MOST_PANELS)]
    by_site: dict[str | None, list[Result]] = defaultdict(list)
    for result in sorted(answered, key=lambda result: sha256(result.id)):
        by_site[result.site if result.site in shown else None].append(result)
    panels = [
        Panel(
            site,
            len(results),
            [point(result, str(result.prediction)) for result in results[:_MOST_POINTS]],
            [point(result, result.ladder[SITE]) for result in results[:_MOST_POINTS] if SITE in result.ladder],
        )
        for site in (*shown, None)
        if (results := by_site[site])
    ]
    return Scatter(low, high, panels, any(panel.rows > _MOST_POINTS for panel in panels))
