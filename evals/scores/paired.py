"""Measures the difference between two models' scores on the same rows, with its interval over groups."""

import math

from data_contracts.support.stored import Frozen
from evals.scores.answers import Answers
from evals.scores.intervals import Interval, Jackknife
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


def differences(first: Answers, second: Answers) -> dict[str, Difference]:
    """Return `first` minus `second` in each metric that both define. They must hold the same rows and groups."""
    jackknife, ours, theirs = Jackknife(first), measure(first), measure(second)
    found = {}
    for key in (key for key in ours if key in theirs):
        first_score, second_score = ours[key].values[0], theirs[key].values[0]
        if not math.isnan(difference := first_score - second_score):
            interval = jackknife.difference(ours[key], theirs[key])
            found[key] = Difference(first=first_score, second=second_score, difference=difference, interval=interval)
    return found
