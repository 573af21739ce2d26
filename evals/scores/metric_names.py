"""The metrics that a user can name: what each means, which way it runs, and which are shown."""

from collections.abc import Collection, Mapping

from data_contracts.errors import OpenFarmError, UsageError, list_some, suggest
from evals.scores.summary import Part, Scores

METRIC_NAMES = {
    "balanced_accuracy": "balanced accuracy",
    "group_balanced_accuracy": "group balanced accuracy",
    "within_site": "within site",
    "accuracy": "accuracy",
    "macro_f1": "macro F1",
    "incorrect": "incorrect",
    "not_attempted": "not attempted",
    "correct_given_attempted": "correct given attempted",
    "f_score": "F-score",
    "within_one_step": "within one step",
    "mean_steps_off": "mean steps off",
    "mean_absolute_error": "mean absolute error",
    "quadratic_kappa": "quadratic kappa",
    "pearson": "Pearson r",
    "spearman": "Spearman rho",
    "reward": "reward",
}
"""In the order in which they are shown."""
NOT_SHARES = ("mean_steps_off", "mean_absolute_error", "quadratic_kappa", "pearson", "spearman", "reward")
LOWER_IS_BETTER = ("mean_steps_off", "mean_absolute_error", "incorrect", "not_attempted")
DEFINITIONS = {
    "balanced_accuracy": "the share of right answers in each class, averaged so that all classes count alike",
    "group_balanced_accuracy": "balanced accuracy in which each {group} has one vote, however many rows it has",
    "within_site": "balanced accuracy inside one {site}, averaged over those that have two classes or more",
    "accuracy": "the share of all rows that were answered rightly",
    "macro_f1": "how well each class is both found and not named wrongly, averaged over the classes",
    "incorrect": "the share of questions that were answered wrongly",
    "not_attempted": "the share of questions that got no answer",
    "correct_given_attempted": "the share of right answers among those that were given",
    "f_score": "the harmonic mean of accuracy and correct given attempted",
    "within_one_step": "the share of rows whose answer is the true score or next to it",
    "mean_steps_off": "how many steps of the scale an answer is off, averaged over the rows that got one",
    "mean_absolute_error": "how far an answer is from the true score, averaged over the rows that got one",
    "quadratic_kappa": "agreement with the true scores, where far misses cost most: 0 is chance and 1 is perfect",
    "pearson": "how closely the answers follow the raw scores in a straight line, from -1 to 1",
    "spearman": "how closely the answers follow the order of the raw scores, from -1 to 1",
    "reward": "the mean of what a trainer is paid for each reply, part marks included",
}


def check_metric(metric: str | None) -> None:
    if metric is not None and metric not in METRIC_NAMES:
        raise UsageError(f"There is no metric {metric!r}. {suggest(metric, METRIC_NAMES)}")


def undefined_metric(metric: str, tasks: Collection[str], defined: Collection[str]) -> OpenFarmError:
    others = ", ".join(name for name in METRIC_NAMES if name in defined)
    advice = f"Choose from: {others}." if others else "Nothing is scored yet: finish the runs with --resume."
    return OpenFarmError(f"{metric} is not defined for these runs of {list_some(tasks)}. {advice}")


def fallback_note(asked: str, task: str, used: str) -> str:
    return f"{asked} is not defined for {task}, so {METRIC_NAMES[used]} is used there."


def shown_metrics(scores: Scores) -> list[str]:
    """Where the labels are numbers, their error says what the steps would."""
    hidden = "mean_steps_off" if scores.estimate("mean_absolute_error") else None
    return [metric for metric in METRIC_NAMES if scores.estimate(metric) and metric != hidden]


def breakdown_metrics(first: str, parts: Mapping[str, Part]) -> list[str]:
    """The few metrics that a breakdown shows."""
    figures = next(iter(parts.values())).figures
    if "f_score" in figures:
        return [first, "not_attempted", "correct_given_attempted", "f_score"]
    if "pearson" in figures:
        return [first, "pearson", "reward"]
    other = "balanced_accuracy" if first == "accuracy" else "accuracy"
    return [first, other, "quadratic_kappa"] if "quadratic_kappa" in figures else [first, other]
