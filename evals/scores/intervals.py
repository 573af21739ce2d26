"""95% intervals over groups: a leave-one-group-out jackknife, with as many degrees of freedom as the groups are worth.

Bootstrapping the groups, or taking their number at face value, covers too seldom when they are few and uneven.
`python -m benchmarks.coverage` measures the coverage.
"""

import math

import numpy as np
from scipy.special import expit, logit, stdtrit

from data_contracts.support.effective_groups import MIN_EFFECTIVE_GROUPS, effective_groups
from evals.scores.answers import Answers, Floats
from evals.scores.metrics import Metric

Interval = tuple[float, float]

_NEGLIGIBLE = 1e-9


class Jackknife:
    """Makes intervals for the metrics of one set of rows. Each is None if the groups cannot carry one."""

    def __init__(self, answers: Answers) -> None:
        self.effective_groups = effective_groups(answers.group, answers.target, answers.weight)
        self._rows = answers.rows
        self._enough = self.effective_groups >= MIN_EFFECTIVE_GROUPS
        self._t = float(stdtrit(self.effective_groups - 1, 0.975))

    def interval(self, metric: Metric) -> Interval | None:
        """Made on the logit scale, so that it stays within the metric's range."""
        if not self._enough or np.isnan(metric.values).any():
            return None
        if metric.exact:
            return float(metric.values[0]), float(metric.values[0])
        span = metric.highest - metric.lowest
        shares = np.clip((metric.values - metric.lowest) / span, 0, 1)
        if np.ptp(shares) < _NEGLIGIBLE:
            ends = self._without_spread(shares[0])
        else:
            # Half a row at either end keeps the logit finite when leaving a group out gives 0 or 1.
            logits = logit((shares * self._rows + 0.5) / (self._rows + 1))
            ends = (expit(self._around(logits)) * (self._rows + 1) - 0.5) / self._rows
        low, high = metric.lowest + span * np.clip(ends, 0, 1)
        return float(low), float(high)

    def difference(self, first: Metric, second: Metric) -> Interval | None:
        """For `first` minus `second`, measured on the same rows."""
        differences = first.values - second.values
        if not self._enough or np.isnan(differences).any():
            return None
        if np.abs(differences).max() < _NEGLIGIBLE:
            return 0.0, 0.0
        lowest, highest = first.lowest - second.highest, first.highest - second.lowest
        if np.ptp(differences) < _NEGLIGIBLE:
            return self.interval(Metric(differences, lowest, highest))
        low, high = np.clip(self._around(differences), lowest, highest)
        return float(low), float(high)

    def _around(self, values: Floats) -> Floats:
        left_out = values[1:]
        error = math.sqrt((len(left_out) - 1) * left_out.var())
        return np.array([values[0] - self._t * error, values[0] + self._t * error])

    def _without_spread(self, share: float) -> Floats:
        """Wilson's interval over the rows. Groups that agree exactly, as at a perfect score, are no certainty."""
        pull = self._t**2 / self._rows
        margin = math.sqrt(pull * share * (1 - share) + pull**2 / 4)
        return np.array([(share + pull / 2 + side * margin) / (1 + pull) for side in (-1, 1)])
