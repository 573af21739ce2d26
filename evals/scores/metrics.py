"""Every metric, on all the replies and then without each group in turn: what the jackknife needs, in one pass."""

from typing import NamedTuple

import numpy as np

from evals.scores.answers import CORRECT, INCORRECT, NO_ANSWER, NO_SITE, Answers, Floats, codes, leave_out


class Metric(NamedTuple):
    values: Floats
    """The estimate, followed by the estimate without each group. NaN where the metric is undefined."""
    lowest: float = 0
    highest: float = 1
    exact: bool = False
    """Whether it would be the same on any other animals."""
    effective_groups: float | None = None
    """Where the metric weights the groups in a way of its own."""


def headline_metric(kind: str) -> str:
    """Balanced accuracy where one class may fill the rows, since no constant answer can raise it."""
    return "balanced_accuracy" if kind in ("classes", "ordinal") else "accuracy"


def chance(answers: Answers) -> float | None:
    """The balanced accuracy of guessing."""
    return None if answers.kind == "graded" else 1 / len(np.unique(answers.target))


def measure(answers: Answers, *, brief: bool = False) -> dict[str, Metric]:
    """The metrics that suit the kind of task. `brief` leaves out those that average over groups or sites."""
    with np.errstate(divide="ignore", invalid="ignore"):
        metrics = {"accuracy": Metric(answers.sums(answers.prediction == answers.target) / answers.sums())}
        metrics |= _graded(answers) if answers.kind == "graded" else _by_class(answers)
        if answers.kind != "graded" and not brief:
            metrics["group_balanced_accuracy"] = _group_balanced_accuracy(answers)
            if within_site := _within_site(answers):
                metrics["within_site"] = within_site
        if answers.kind in ("ordinal", "similarity"):
            metrics |= _ordinal(answers)
        # The sources' scores mean different things, so one correlation over several would mean nothing.
        if answers.kind == "similarity" and answers.target_value is not None and not np.ptp(answers.facet):
            metrics |= _correlations(answers, answers.target_value)
        if answers.reward is not None:
            bounds = answers.reward.min(initial=0), answers.reward.max(initial=1)
            metrics["reward"] = Metric(answers.sums(answers.reward) / answers.sums(), *bounds)
    return metrics


def confusion(answers: Answers) -> Floats:
    """Rows by true class and answer. The last column holds the replies that gave no answer."""
    table = np.zeros((answers.classes, answers.classes + 1))
    np.add.at(table, (answers.target, answers.prediction), answers.weight)
    return table


def _by_class(answers: Answers) -> dict[str, Metric]:
    """As in scikit-learn, recall is averaged over the classes that occur, and F1 over those that occur or are named."""
    hits = answers.sums_by_class(answers.target, answers.prediction == answers.target)
    true, named = answers.sums_by_class(answers.target), answers.sums_by_class(answers.prediction)
    return {
        "balanced_accuracy": Metric(_mean_ratio(hits, true), exact=_is_constant(answers)),
        "macro_f1": Metric(_mean_ratio(2 * hits, true + named)),
    }


def _group_balanced_accuracy(answers: Answers) -> Metric:
    """Each group has one vote on the recall of each class that it has."""
    rows = answers.by_group_and_class(answers.target)
    recalls = np.nan_to_num(answers.by_group_and_class(answers.target, answers.prediction == answers.target) / rows)
    votes = np.nan_to_num((rows > 0) / (rows > 0).sum(axis=0)).sum(axis=1)
    values = _mean_ratio(leave_out(recalls), leave_out(1.0 * (rows > 0)))
    return Metric(values, exact=_is_constant(answers), effective_groups=_effective(votes))


def _within_site(answers: Answers) -> Metric | None:
    """The mean balanced accuracy of the sites that have two classes or more. None if no site has."""
    if answers.site is None:
        return None
    total, sites, influence = np.zeros(1 + answers.groups), np.zeros(1 + answers.groups), np.zeros(answers.groups)
    for site in np.setdiff1d(answers.site, NO_SITE):
        entries = np.flatnonzero(answers.site == site)
        own, groups = answers.select(entries), np.unique(answers.group[entries])
        true, hits = own.sums_by_class(own.target), own.sums_by_class(own.target, own.prediction == own.target)
        counts = (true > 0).sum(axis=1) >= 2
        if counts[0]:
            for sums, values in ((total, np.where(counts, _mean_ratio(hits, true), 0)), (sites, 1.0 * counts)):
                # Leaving out a group that is not at this site changes nothing here.
                sums += values[0]
                sums[1 + groups] += values[1:] - values[0]
            influence[groups] += (
                np.nan_to_num(own.by_group_and_class(own.target) / true[0]).sum(axis=1) / (true[0] > 0).sum()
            )
    if not sites[0]:
        return None
    values = total / sites
    return Metric(values, exact=_is_constant(answers) and not np.ptp(values), effective_groups=_effective(influence))


def _effective(influence: Floats) -> float:
    return round(float(influence.sum() ** 2 / np.square(influence).sum()), 9)


def _is_constant(answers: Answers) -> bool:
    return bool(answers.prediction[0] != NO_ANSWER and not np.ptp(answers.prediction))


def _mean_ratio(above: Floats, below: Floats) -> Floats:
    mean: Floats = np.where(below > 0, above / below, 0).sum(axis=1) / (below > 0).sum(axis=1)
    return mean


def _graded(answers: Answers) -> dict[str, Metric]:
    """SimpleQA's figures. Its share of correct answers is the accuracy."""
    correct, incorrect = answers.sums(answers.prediction == CORRECT), answers.sums(answers.prediction == INCORRECT)
    total, attempted = answers.sums(), correct + incorrect
    return {
        "incorrect": Metric(incorrect / total),
        "not_attempted": Metric(answers.sums(~np.isin(answers.prediction, (CORRECT, INCORRECT))) / total),
        "correct_given_attempted": Metric(np.where(attempted > 0, correct / attempted, 0 / total)),
        "f_score": Metric(2 * correct / (total + attempted)),
    }


def _ordinal(answers: Answers) -> dict[str, Metric]:
    """A reply without an answer is not within one step. It has no distance, so the others leave it out."""
    answered = answers.prediction != NO_ANSWER
    steps = np.abs(answers.prediction - answers.target) * answered
    count = answers.sums(answered)
    true, named = answers.sums_by_class(answers.target, answered), answers.sums_by_class(answers.prediction)
    scale = np.arange(answers.classes) if answers.scale is None else answers.scale
    errors = np.abs(scale[answers.prediction] - scale[answers.target]) * answered
    by_chance = (true @ np.subtract.outer(scale, scale) ** 2 * named).sum(axis=1) / count
    metrics = {
        "within_one_step": Metric(answers.sums(answered & (steps <= 1)) / answers.sums()),
        "mean_steps_off": Metric(answers.sums(steps) / count, 0, answers.classes - 1),
        "quadratic_kappa": Metric(1 - answers.sums(errors**2) / by_chance, -1, 1, exact=_is_constant(answers)),
    }
    if answers.scale is not None:
        metrics["mean_absolute_error"] = Metric(answers.sums(errors) / count, 0, float(np.ptp(scale)))
    return metrics


def _correlations(answers: Answers, scores: Floats) -> dict[str, Metric]:
    """Of the answers given with the raw scores. Ranks are taken once, and kept when a group is left out."""
    answered = (answers.prediction != NO_ANSWER).astype(np.float64)
    given, weights = answers.prediction.astype(np.float64), answers.weight * answered
    return {
        "pearson": _pearson(answers, given, scores, answered),
        "spearman": _pearson(answers, _ranks(given, weights), _ranks(scores, weights), answered),
    }


def _pearson(answers: Answers, first: Floats, second: Floats, counted: Floats) -> Metric:
    def covariance(x: Floats, y: Floats) -> Floats:
        count = answers.sums(counted)
        return (answers.sums(counted * x * y) - answers.sums(counted * x) * answers.sums(counted * y) / count) / count

    spreads = np.array([covariance(first, first), covariance(second, second)])
    correlation = covariance(first, second) / np.sqrt(spreads.prod(axis=0))
    return Metric(np.where(spreads.min(axis=0) > 1e-11, correlation, np.nan), -1, 1)


def _ranks(values: Floats, weights: Floats) -> Floats:
    """From 0 to 1. Ties share their middle rank."""
    level = codes(values)
    tied = np.bincount(level, weights)
    ranks: Floats = (np.cumsum(tied) - tied / 2)[level] / weights.sum()
    return ranks
