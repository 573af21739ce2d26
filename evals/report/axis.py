"""Chooses the scale on which the page and the figure draw a metric."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from evals.scores.intervals import Estimate
from evals.scores.metrics import METRICS
from evals.scores.summary import Scores

_LOWEST_R2 = -3


class Axis(NamedTuple):
    low: float = 0
    high: float = 1
    is_share: bool = True

    @property
    def ticks(self) -> dict[float, str]:
        values = (self.low + (self.high - self.low) * step / 4 for step in range(5))
        return {value: f"{100 * value if self.is_share else value:g}" for value in values}

    def clip(self, value: float) -> float:
        return min(max(value, self.low), self.high)

    def place(self, value: float) -> str:
        """Return a value's position along the axis, as a CSS percentage."""
        return f"{(self.clip(value) - self.low) / (self.high - self.low):.2%}"


def axis_for(metric: str, scores: Iterable[Scores] = ()) -> Axis:
    return axis_holding(metric, filter(None, (line.estimate(metric) for line in scores)))


def axis_holding(metric: str, estimates: Iterable[Estimate]) -> Axis:
    """Return an axis that holds the scores. Shares get the whole scale, so that a small difference looks small."""
    if METRICS[metric].is_share:
        return Axis()
    found = list(estimates)
    ends = [round(end, 9) for estimate in found for end in (estimate.value, *(estimate.interval or ()))]
    low, high = math.floor(min([0, *ends])), math.ceil(max([1, *ends]))
    if metric == "r2":  # it has no floor, and one long bar would squeeze the rest
        low = _LOWEST_R2 if any(estimate.value < -1 for estimate in found) else max(low, -1)
    return Axis(low, high, is_share=False)
