"""Computes 95% intervals with a jackknife that leaves out one group at a time.

The degrees of freedom come from the effective number of groups. Bootstrapping the groups, or taking their number at
face value, covers too seldom when they are few and uneven. `python -m benchmarks.coverage` measures the coverage.
"""

import math
from itertools import count

import numpy as np
from scipy.special import expit, logit, stdtrit

from data_contracts.support.effective_groups import MIN_EFFECTIVE_GROUPS, effective_groups
from data_contracts.support.stored import Frozen
from evals.scores.answers import Answers, Floats
from evals.scores.metrics import Replicates, measure

Interval = tuple[float, float]

CROSS_VALIDATION_FACTOR = math.sqrt(2)
"""The error of a cross-validated score is widened by this.

Each fold trains on the others, so two groups help or mislead each other in both directions. The jackknife refits
nothing and sees only one direction, which is half of the variance where the model has learnt little.
"""
PRECISE_ENOUGH = 0.05

_NEGLIGIBLE = 1e-9
_LARGEST_LOG = 300


class Estimate(Frozen):
    value: float
    interval: Interval | None


class Jackknife:
    """Makes intervals for the metrics of one set of rows. An interval is None if the groups are too few."""

    def __init__(self, answers: Answers) -> None:
        self.effective_groups = effective_groups(answers.group, answers.target, answers.weight)
        self._rows = answers.rows

    def interval(self, metric: Replicates) -> Interval | None:
        """Return a metric's interval, made on the logit scale so that it stays within the metric's range."""
        if (t := self._t(metric)) is None or np.isnan(metric.values).any():
            return None
        if metric.exact:
            return float(metric.values[0]), float(metric.values[0])
        span = metric.highest - metric.lowest
        if math.isinf(span):
            return _on_log_scale(metric, t)
        shares = np.clip((metric.values - metric.lowest) / span, 0, 1)
        rows = metric.rows or self._rows
        if np.ptp(shares[1:]) < _NEGLIGIBLE:
            ends = _without_spread(shares[0], t, rows)
        else:
            # Half a row at either end keeps the logit finite when leaving a group out gives 0 or 1.
            logits = logit((shares * rows + 0.5) / (rows + 1))
            ends = (expit(_around(logits, t)) * (rows + 1) - 0.5) / rows
        low, high = metric.lowest + span * np.clip(ends, 0, 1)
        return float(low), float(high)

    def difference(self, first: Replicates, second: Replicates) -> Interval | None:
        """Return the interval of `first` minus `second`, which were measured on the same rows."""
        differences = first.values - second.values
        either = first._replace(is_cross_validated=first.is_cross_validated or second.is_cross_validated)
        if (t := self._t(either)) is None or np.isnan(differences).any():
            return None
        # Against a score that no other animals would change, all the doubt is the other score's.
        if first.exact or second.exact:
            ours, theirs = self.interval(first), self.interval(second)
            return ours and theirs and (ours[0] - theirs[1], ours[1] - theirs[0])
        lowest, highest = first.lowest - second.highest, first.highest - second.lowest
        # A metric without a range may be in a unit that makes all its values tiny.
        if math.isfinite(highest - lowest):
            if np.abs(differences).max() < _NEGLIGIBLE:
                return 0.0, 0.0
            if np.ptp(differences[1:]) < _NEGLIGIBLE:
                return self.interval(either._replace(values=differences, lowest=lowest, highest=highest))
        low, high = np.clip(_around(differences, t), lowest, highest)
        return float(low), float(high)

    def _t(self, metric: Replicates) -> float | None:
        """Return the number of standard errors on either side of an estimate."""
        groups = metric.effective_groups or self.effective_groups
        factor = metric.widening * (CROSS_VALIDATION_FACTOR if metric.is_cross_validated else 1)
        return factor * _student_t(groups) if groups >= MIN_EFFECTIVE_GROUPS else None


def _student_t(effective_groups: float) -> float:
    return float(stdtrit(effective_groups - 1, 0.975))


def _on_log_scale(metric: Replicates, t: float) -> Interval | None:
    """Return the interval of a metric whose range has one end, from the log of the distance to that end."""
    end, side = (metric.highest, -1) if math.isinf(metric.lowest) else (metric.lowest, 1)
    distances = side * (metric.values - end)
    if not distances[0]:
        return end, end
    if distances.min() <= 0:  # one group made all the errors
        return None
    low, high = sorted(end + side * np.exp(np.minimum(_around(np.log(distances), t, metric.least_error), _LARGEST_LOG)))
    return float(low), float(high)


def _without_spread(share: float, t: float, rows: float) -> Floats:
    """Return Wilson's interval over the rows, for groups that agree exactly, as at a perfect score."""
    pull = t**2 / rows
    margin = math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return np.array([(share + pull / 2 + side * margin) / (1 + pull) for side in (-1, 1)])


def groups_needed(interval: Interval | None, groups: int, effective_groups: float) -> int | None:
    """Return about how many groups like these would give an interval of ±5 points.

    The error falls with the root of their number, and Student's t falls too as they grow.
    """
    if interval is None or interval[0] == interval[1]:
        return None
    error = (interval[1] - interval[0]) / 2 / _student_t(effective_groups)
    round_numbers = (int(step * 10**power) for power in count() for step in (1, 1.5, 2, 3, 4, 5, 6, 8))
    return next(
        number
        for number in round_numbers
        if (effective := effective_groups * number / groups) >= MIN_EFFECTIVE_GROUPS
        and _student_t(effective) * error * math.sqrt(groups / number) <= PRECISE_ENOUGH
    )


def _around(values: Floats, t: float, least_error: float = 0) -> Floats:
    left_out = values[1:]
    error = max(math.sqrt((len(left_out) - 1) * left_out.var()), least_error)
    return np.array([values[0] - t * error, values[0] + t * error])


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
