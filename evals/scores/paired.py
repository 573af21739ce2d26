"""The difference between two models' scores on the same rows, with its interval over groups."""

import math
from collections.abc import Sequence

from data_contracts.support.stored import Frozen
from evals.runs.results import Result
from evals.scores.answers import Answers
from evals.scores.intervals import Interval, Jackknife
from evals.scores.metric_names import METRIC_NAMES
from evals.scores.metrics import measure
from evals.scores.summary import Estimate


class Difference(Frozen):
    first: float
    second: float
    difference: float
    interval: Interval | None

    @property
    def lead(self) -> Estimate:
        return Estimate(value=self.difference, interval=self.interval)


def scored_results(results: Sequence[Result], task: str) -> list[Result]:
    """In one order, since replies arrive in any and a sum of floats depends on it."""
    return sorted((result for result in results if result.task == task and result.scored), key=lambda r: r.key)


def differences(first: Answers, second: Answers) -> dict[str, Difference]:
    """`first` minus `second`, in each metric that both define. They must hold the same rows and groups."""
    jackknife, ours, theirs = Jackknife(first), measure(first), measure(second)
    return {
        name: Difference(
            first=ours[name].values[0],
            second=theirs[name].values[0],
            difference=difference,
            interval=jackknife.difference(ours[name], theirs[name]),
        )
        for name in METRIC_NAMES
        if name in ours and name in theirs
        if not math.isnan(difference := ours[name].values[0] - theirs[name].values[0])
    }
