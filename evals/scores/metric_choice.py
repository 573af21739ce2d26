"""Chooses the metrics to show, and checks the one that a user names."""

from collections.abc import Collection, Mapping

from data_contracts.errors import OpenFarmError, UsageError, list_some, suggest
from evals.scores.metrics import METRICS
from evals.scores.summary import Part, Scores


def check_metric(metric: str | None) -> None:
    if metric is not None and metric not in METRICS:
        raise UsageError(f"There is no metric {metric!r}. {suggest(metric, METRICS)}")


def undefined_metric(metric: str, tasks: Collection[str], defined: Collection[str]) -> OpenFarmError:
    others = ", ".join(name for name in METRICS if name in defined)
    advice = f"Choose from: {others}." if others else "Nothing is scored yet: finish the runs with --resume."
    return OpenFarmError(f"{metric} is not defined for these runs of {list_some(tasks)}. {advice}")


def fallback_note(asked: str, task: str, used: str) -> str:
    return f"{asked} is not defined for {task}, so {METRICS[used].name} is used there."


def shown_metrics(scores: Scores) -> list[str]:
    """Return the metrics that have a value. Where the labels are numbers, their error replaces the steps off."""
    hidden = "mean_steps_off" if scores.estimate("mean_absolute_error") else None
    return [metric for metric in METRICS if scores.estimate(metric) and metric != hidden]


def breakdown_metrics(first: str, parts: Mapping[str, Part]) -> list[str]:
    """Return the few metrics that a table of scores by group or by facet shows."""
    figures = next(iter(parts.values())).figures
    if "f_score" in figures:
        return [first, "not_attempted", "correct_given_attempted", "f_score"]
    if "pearson" in figures:
        return [first, "pearson", "reward"]
    other = "balanced_accuracy" if first == "accuracy" else "accuracy"
    return [first, other, "quadratic_kappa"] if "quadratic_kappa" in figures else [first, other]
