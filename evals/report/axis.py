"""Chooses the scale on which the page and the figure draw a metric."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from evals.scores.metrics import METRICS
from evals.scores.summary import Scores


class Axis(NamedTuple):
    low: float = 0
    high: float = 1
    is_share: bool = True

    @property
    def ticks(self) -> dict[float, str]:
        values = (self.low + (self.high - self.low) * step / 4 for step in range(5))
        return {value: f"{100 * value if self.is_share else value:g}" for value in values}

    def place(self, value: float) -> str:
        """Return a value's position along the axis, as a CSS percentage."""
        return f"{(value - self.low) / (self.high - self.low):.2%}"


def axis_for(metric: str, scores: Iterable[Scores] = ()) -> Axis:
    """Return an axis that holds the scores. Shares get the whole scale, so that a small difference looks small."""
    if METRICS[metric].is_share:
        return Axis()
    estimates = [estimate for line in scores if (estimate := line.estimate(metric))]
    ends = [round(end, 9) for estimate in estimates for end in (estimate.value, *(estimate.interval or ()))]
    return Axis(math.floor(min([0, *ends])), math.ceil(max([1, *ends])), is_share=False)
