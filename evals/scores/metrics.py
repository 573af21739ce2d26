"""Declares each metric once: its key, name, definition, range, direction and function.

A metric's function gives its value on all the replies, followed by its value without each group, which is what the
jackknife needs. The metrics are shown in the order of this file.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from data_contracts.errors import OpenFarmError, UsageError, list_some, suggest
from evals.scores.answers import CORRECT_POSITION, INCORRECT_POSITION, NO_SITE, Answers, Floats, Ints, codes, leave_out
from evals.scores.pairs import pairs_won
from evals.tasks.label_kinds import MetricFamily


class Replicates(NamedTuple):
    """The jackknife makes one metric's interval from these values."""

    values: Floats
    """The estimate comes first, and then the estimate without each group. An undefined one is NaN."""
    lowest: float = 0
    highest: float = 1
    exact: bool = False
    """An exact score would be the same on any other animals, as that of a constant answer is."""
    effective_groups: float | None = None
    """A metric that does not weight groups by their rows gives its effective number of groups here."""
    rows: float | None = None
    """A metric that rests on only some of the rows gives their number here."""
    is_cross_validated: bool = False
    widening: float = 1
    """The standard error is multiplied by this, besides any factor for cross-validation."""
    least_error: float = 0
    """The standard error of a metric whose interval is made on the log scale is taken to be at least this."""


# These four were set by simulation, so that `python -m benchmarks.measurement_coverage` finds the intervals to hold.
# A model that has learnt little answers nearly alike, and then R² hardly moves when a group is left out.
_LEAST_R2_ERROR_TIMES_GROUPS = 0.25
# A few groups often lack the rare large errors of a skewed measurement, and then agree too well.
_LEAST_SHARE_BETWEEN_GROUPS = 1 / 3
# The folds' training means differ, which by itself ranks the rows of a model that has learnt little.
_RANKS_ACROSS_FOLDS = 1.25
# The squares of skewed values have a long tail. Cross-validation's own factor covers that.
_R2_WITHOUT_FOLDS = 1.25

MetricFunction = Callable[[Answers], Floats | Replicates | None]


@dataclass(frozen=True)
class Metric:
    name: str
    definition: str
    """This phrase follows the metric's name and "is"."""
    family: MetricFamily = "any"
    span: tuple[float, float] | None = (0, 1)
    """The function gives the range if this is None. A metric from 0 to 1 is shown in percent."""
    lower_is_better: bool = False
    chance: Literal["one in the classes", "one half", "zero", "the training mean"] | None = None
    """Guessing scores this, unless that depends on the mix of classes."""
    is_for_parts: bool = True
    """If this is true, the metric is also computed for the rows of one group or facet."""

    @property
    def is_share(self) -> bool:
        return self.span == (0, 1)

    def __call__(self, function: MetricFunction) -> MetricFunction:
        """Declare the metric, with the function's name as its key."""
        METRICS[function.__name__], _FUNCTIONS[function.__name__] = self, function
        return function


METRICS: dict[str, Metric] = {}
_FUNCTIONS: dict[str, MetricFunction] = {}


def measure(answers: Answers, *, of_part: bool = False) -> dict[str, Replicates]:
    """Return all the metrics that suit these answers."""
    measured = {}
    for key, metric in METRICS.items():
        if metric.family in answers.kind.metric_families and (metric.is_for_parts or not of_part):
            with np.errstate(divide="ignore", invalid="ignore"):
                found = _FUNCTIONS[key](answers)
            if found is not None:
                found = found if isinstance(found, Replicates) else Replicates(found)
                lowest, highest = metric.span or (found.lowest, found.highest)
                measured[key] = found._replace(
                    lowest=lowest, highest=highest, is_cross_validated=answers.is_cross_validated
                )
    return measured


def check_metric(metric: str | None) -> None:
    if metric is not None and metric not in METRICS:
        raise UsageError(f"There is no metric {metric!r}. {suggest(metric, METRICS)}")


def undefined_metric(metric: str, tasks: Collection[str], defined: Collection[str]) -> OpenFarmError:
    others = ", ".join(name for name in METRICS if name in defined)
    advice = f"Choose from: {others}." if others else "Nothing is scored yet: finish the runs with --resume."
    return OpenFarmError(f"{metric} is not defined for these runs of {list_some(tasks)}. {advice}")


def fallback_note(asked: str, task: str, used: str) -> str:
    return f"{asked} is not defined for {task}, so {METRICS[used].name} is used there."


@Metric(
    "balanced accuracy",
    "the share of right answers in each class, averaged so that all classes count alike",
    "classes",
    chance="one in the classes",
)
def balanced_accuracy(answers: Answers) -> Replicates:
    return Replicates(_mean_ratio(answers.hits_by_class, answers.rows_by_class), exact=answers.is_constant)


@Metric(
    "group balanced accuracy",
    "balanced accuracy in which each {group} has one vote, however many rows it has",
    "classes",
    chance="one in the classes",
    is_for_parts=False,
)
def group_balanced_accuracy(answers: Answers) -> Replicates:
    rows = answers.by_group_and_class(answers.target)
    recalls = np.nan_to_num(answers.by_group_and_class(answers.target, answers.prediction == answers.target) / rows)
    votes = np.nan_to_num((rows > 0) / (rows > 0).sum(axis=0)).sum(axis=1)
    values = _mean_ratio(leave_out(recalls), leave_out(1.0 * (rows > 0)))
    return Replicates(values, exact=answers.is_constant, effective_groups=effective_number(votes))


@Metric(
    "within site",
    "balanced accuracy inside one {site}, averaged over those that have two classes or more",
    "classes",
    chance="one in the classes",
    is_for_parts=False,
)
def within_site(answers: Answers) -> Replicates | None:
    if answers.site is None:
        return None
    total, sites, influence = np.zeros(1 + answers.groups), np.zeros(1 + answers.groups), np.zeros(answers.groups)
    for site in np.setdiff1d(answers.site, NO_SITE):
        entries = np.flatnonzero(answers.site == site)
        here, groups = answers.select(entries), np.unique(answers.group[entries])
        rows = here.rows_by_class
        has_two_classes = (rows > 0).sum(axis=1) >= 2
        if has_two_classes[0]:
            scores = np.where(has_two_classes, _mean_ratio(here.hits_by_class, rows), 0)
            for sums, values in ((total, scores), (sites, 1.0 * has_two_classes)):
                # Leaving out a group that is not at this site changes nothing here.
                sums += values[0]
                sums[1 + groups] += values[1:] - values[0]
            shares = np.nan_to_num(here.by_group_and_class(here.target) / rows[0])
            influence[groups] += shares.sum(axis=1) / (rows[0] > 0).sum()
    if not sites[0]:
        return None
    values = total / sites
    return Replicates(
        values, exact=answers.is_constant and not np.ptp(values), effective_groups=effective_number(influence)
    )


@Metric(
    "AUC",
    "the area under the ROC curve: how often a row of a class gets a higher probability of that class than a row of "
    "another, averaged over the classes",
    "classes",
    chance="one half",
    is_for_parts=False,
)
def auc(answers: Answers) -> Replicates | None:
    return _mean_auc(answers, np.zeros_like(answers.group))


@Metric(
    "AUC within an animal",
    "the AUC over pairs of rows of one animal, so that differences between animals cannot help",
    "classes",
    chance="one half",
    is_for_parts=False,
)
def within_animal_auc(answers: Answers) -> Replicates | None:
    return _mean_auc(answers, answers.group if answers.animal is None else answers.animal, is_within_groups=True)


@Metric("accuracy", "the share of all rows that were answered rightly", "hits")
def accuracy(answers: Answers) -> Floats:
    return answers.share(answers.prediction == answers.target)


@Metric("macro F1", "how well each class is both found and not named wrongly, averaged over the classes", "classes")
def macro_f1(answers: Answers) -> Floats:
    """Average over the classes that occur or are named, as scikit-learn does."""
    return _mean_ratio(2 * answers.hits_by_class, answers.rows_by_class + answers.sums_by_class(answers.prediction))


@Metric("incorrect", "the share of questions that were answered wrongly", "grades", lower_is_better=True)
def incorrect(answers: Answers) -> Floats:
    return answers.share(answers.prediction == INCORRECT_POSITION)


@Metric("not attempted", "the share of questions that got no answer", "grades", lower_is_better=True)
def not_attempted(answers: Answers) -> Floats:
    return answers.share(~np.isin(answers.prediction, (CORRECT_POSITION, INCORRECT_POSITION)))


@Metric("correct given attempted", "the share of right answers among those that were given", "grades")
def correct_given_attempted(answers: Answers) -> Floats:
    correct, attempted = _correct_and_attempted(answers)
    return np.where(attempted > 0, correct / attempted, 0 / answers.sums())


@Metric("F-score", "the harmonic mean of accuracy and correct given attempted", "grades")
def f_score(answers: Answers) -> Floats:
    correct, attempted = _correct_and_attempted(answers)
    return 2 * correct / (answers.sums() + attempted)


@Metric("within one step", "the share of rows whose answer is the true score or next to it", "order")
def within_one_step(answers: Answers) -> Floats:
    return answers.share(answers.is_answered & (np.abs(answers.prediction - answers.target) <= 1))


@Metric(
    "mean steps off",
    "how many steps of the scale an answer is off, averaged over the rows that got one",
    "order",
    span=None,
    lower_is_better=True,
)
def mean_steps_off(answers: Answers) -> Replicates:
    return _mean_error(answers, np.arange(answers.classes, dtype=np.float64))


@Metric(
    "R²",
    "the share of the variance that the answers explain: 1 is perfect, 0 is as good as the mean of the scored rows, "
    "and below 0 is worse",
    "measurements",
    span=(-np.inf, 1),
    chance="the training mean",
)
def r2(answers: Answers) -> Replicates:
    assert answers.target_value is not None and answers.predicted_value is not None
    true, predicted = answers.standardised(answers.target_value), answers.standardised(answers.predicted_value)
    counted = answers.is_answered
    variance = answers.sums(counted * true**2) - answers.sums(counted * true) ** 2 / answers.sums(counted)
    values = np.where(variance > 1e-9, 1 - answers.sums(counted * (predicted - true) ** 2) / variance, np.nan)
    widening = 1 if answers.is_cross_validated else _R2_WITHOUT_FOLDS
    return Replicates(values, widening=widening, least_error=_LEAST_R2_ERROR_TIMES_GROUPS / _even_groups(answers))


@Metric(
    "mean absolute error",
    "how far an answer is from the true value, averaged over the rows that got one",
    "errors",
    span=None,
    lower_is_better=True,
)
def mean_absolute_error(answers: Answers) -> Replicates | None:
    if answers.target_value is not None and answers.predicted_value is not None:
        errors = np.abs(answers.predicted_value - answers.target_value) * answers.is_answered
        unit = errors.mean() or 1  # tiny sums would be taken for rounding
        mean, mean_square = (answers.sums((errors / unit) ** n) / answers.sums(answers.is_answered) for n in (1, 2))
        least_variance = max(mean_square[0] / mean[0] ** 2 - 1, 0) * _LEAST_SHARE_BETWEEN_GROUPS / _even_groups(answers)
        return Replicates(unit * mean, 0, np.inf, least_error=float(np.sqrt(least_variance)))
    return None if answers.scale is None else _mean_error(answers, answers.scale)


@Metric(
    "quadratic kappa",
    "agreement with the true scores, where far misses cost most: 0 is chance and 1 is perfect",
    "order",
    span=(-1, 1),
    chance="zero",
)
def quadratic_kappa(answers: Answers) -> Replicates:
    scale = np.arange(answers.classes, dtype=np.float64) if answers.scale is None else answers.scale
    true, named = answers.sums_by_class(answers.target, answers.is_answered), answers.sums_by_class(answers.prediction)
    by_chance = (true @ np.subtract.outer(scale, scale) ** 2 * named).sum(axis=1) / answers.sums(answers.is_answered)
    return Replicates(1 - answers.sums(_errors(answers, scale) ** 2) / by_chance, exact=answers.is_constant)


@Metric(
    "Pearson r",
    "how closely the answers follow the raw scores in a straight line, from -1 to 1",
    "raw scores",
    span=(-1, 1),
    chance="zero",
)
def pearson(answers: Answers) -> Floats | None:
    scores = _raw_scores(answers)
    return None if scores is None else _correlation(answers, answers.prediction.astype(np.float64), scores)


@Metric(
    "Spearman rho",
    "how closely the answers follow the order of the true values, from -1 to 1",
    "ranks",
    span=(-1, 1),
    chance="zero",
)
def spearman(answers: Answers) -> Replicates | None:
    """Rank once, and keep those ranks when a group is left out."""
    if (scores := _raw_scores(answers)) is None:
        return None
    weights = answers.weight * answers.is_answered
    given = answers.prediction.astype(np.float64) if answers.predicted_value is None else answers.predicted_value
    rho = _correlation(answers, _ranks(given, weights), _ranks(scores, weights))
    return Replicates(rho, widening=_RANKS_ACROSS_FOLDS if answers.is_cross_validated else 1)


@Metric("reward", "the mean of what a trainer is paid for each reply, part marks included", span=None)
def reward(answers: Answers) -> Replicates | None:
    if answers.reward is None:
        return None
    return Replicates(answers.share(answers.reward), answers.reward.min(initial=0), answers.reward.max(initial=1))


def _mean_ratio(above: Floats, below: Floats) -> Floats:
    """Return the mean of the ratios in each row, over the columns whose denominator is not 0."""
    mean: Floats = np.where(below > 0, above / below, 0).sum(axis=1) / (below > 0).sum(axis=1)
    return mean


def _mean_auc(answers: Answers, stratum: Ints, *, is_within_groups: bool = False) -> Replicates | None:
    """Average the one-against-rest areas over the classes that have a pair of rows in one stratum.

    A pair weighs one over its stratum's rows, as in van Elteren's test. A stratum would else weigh by their square.
    """
    if answers.scores is None:
        return None
    won, pairs, share = [], [], answers.weight / np.bincount(stratum, answers.weight)[stratum]
    for label, scores in enumerate(answers.scores.T):
        sides = share * (answers.target == label), answers.weight * (answers.target != label)
        won.append(pairs_won(scores, *sides, stratum, answers.group))
        pairs.append(2 * pairs_won(np.zeros_like(scores), *sides, stratum, answers.group))  # a tie wins half
    counted = np.array([of_class for of_class in pairs if of_class[0]])
    if not len(counted):
        return None
    # Within animals, a group weighs only by its pairs.
    groups = effective_number((1 - counted[:, 1:] / counted[:, :1]).sum(axis=0)) if is_within_groups else None
    values = _mean_ratio(np.transpose(won), np.transpose(pairs))
    return Replicates(values, exact=not np.ptp(answers.scores, axis=0).any(), effective_groups=groups)


def effective_number(influence: NDArray[np.number]) -> float:
    """Return how many equal groups would weigh as evenly on a score as groups of this influence do."""
    return round(float(influence.sum() ** 2 / np.square(influence).sum()), 9)


def _even_groups(answers: Answers) -> float:
    return effective_number(np.bincount(answers.group, answers.weight))


def _correct_and_attempted(answers: Answers) -> tuple[Floats, Floats]:
    correct = answers.sums(answers.prediction == CORRECT_POSITION)
    return correct, correct + answers.sums(answers.prediction == INCORRECT_POSITION)


def _errors(answers: Answers, scale: Floats) -> Floats:
    errors: Floats = np.abs(scale[answers.prediction] - scale[answers.target]) * answers.is_answered
    return errors


def _mean_error(answers: Answers, scale: Floats) -> Replicates:
    return Replicates(
        answers.sums(_errors(answers, scale)) / answers.sums(answers.is_answered), 0, float(np.ptp(scale))
    )


def _raw_scores(answers: Answers) -> Floats | None:
    """Return the raw scores if all are from one source. Those of two sources mean different things."""
    return None if np.ptp(answers.facet) else answers.target_value


def _correlation(answers: Answers, first: Floats, second: Floats) -> Floats:
    counted = answers.is_answered.astype(np.float64)

    def covariance(x: Floats, y: Floats) -> Floats:
        count = answers.sums(counted)
        return (answers.sums(counted * x * y) - answers.sums(counted * x) * answers.sums(counted * y) / count) / count

    spreads = np.array([covariance(first, first), covariance(second, second)])
    correlation = covariance(first, second) / np.sqrt(spreads.prod(axis=0))
    return np.where(spreads.min(axis=0) > 1e-11, correlation, np.nan)


def _ranks(values: Floats, weights: Floats) -> Floats:
    """Return ranks from 0 to 1. Ties share their middle rank."""
    level = codes(values)
    tied = np.bincount(level, weights)
    ranks: Floats = (np.cumsum(tied) - tied / 2)[level] / weights.sum()
    return ranks
