"""How metrics, baselines and differences are put in words, alike in the terminal and in the report."""

import json
import math
import re
from collections.abc import Collection, Mapping, Sequence

from data_contracts.errors import OpenFarmError, UsageError, list_some, suggest
from evals.scores.summary import BaselineScores, Estimate, Part, Scores, TaskSummary

SYNTHETIC = "SYNTHETIC sample data: these scores say nothing about animals or models."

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
_DEFINITIONS = {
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

BASELINE_NAMES = {
    "constant": "best constant",
    "always_c": "always C",
    "features": "baseline/features",
    "conditions": "recording conditions",
    "background": "background",
    "site": "site",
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


def definition(metric: str, task: TaskSummary) -> str:
    """A phrase that can follow "is"."""
    text = _DEFINITIONS[metric].format(group=group_noun(task.group_unit), site=task.site_unit or "site")
    return f"{text}; lower is better" if metric in LOWER_IS_BETTER else text


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def baseline_title(name: str, scores: BaselineScores) -> str:
    return f"{BASELINE_NAMES[name]} ({scores.answer})" if name == "constant" else BASELINE_NAMES[name]


def number(metric: str, value: float, *, signed: bool = False) -> str:
    """Shares in percent or points, without the unit."""
    sign = "+" if signed else ""
    return f"{value:{sign}z.3f}" if metric in NOT_SHARES else f"{100 * value:{sign}z.1f}"


def with_unit(metric: str, value: float) -> str:
    return number(metric, value) + ("" if metric in NOT_SHARES else "%")


def interval_text(metric: str, estimate: Estimate, *, signed: bool = False) -> str:
    if estimate.interval is None:
        return ""
    low, high = estimate.interval
    return (
        "exactly" if low == high else f"{number(metric, low, signed=signed)} to {number(metric, high, signed=signed)}"
    )


def interval_aside(metric: str, estimate: Estimate, *, signed: bool = False) -> str:
    """The interval, for a sentence."""
    has_width = estimate.interval and estimate.interval[0] < estimate.interval[1]
    return f" (95% interval {interval_text(metric, estimate, signed=signed)})" if has_width else ""


def estimate_text(metric: str, estimate: Estimate | None, *, signed: bool = False) -> str:
    if estimate is None:
        return "-"
    value = number(metric, estimate.value, signed=True) if signed else with_unit(metric, estimate.value)
    return f"{value} ({interval_text(metric, estimate, signed=signed)})" if estimate.interval else value


def standing(metric: str, lead: Estimate) -> str:
    """`ahead` or `behind` if the interval leaves out zero, `unclear` if it does not, `untested` if there is none."""
    if lead.interval is None:
        return "untested"
    if lead.interval[0] <= 0 <= lead.interval[1]:
        return "unclear"
    return "ahead" if (lead.interval[0] > 0) != (metric in LOWER_IS_BETTER) else "behind"


def lead_sentence(first: str, second: str, metric: str, lead: Estimate) -> str:
    """`lead` is the first's score minus the second's."""
    name = METRIC_NAMES[metric]
    if abs(lead.value) < 1e-9:
        text = f"{first} and {second} have the same {name}"
    else:
        size = number(metric, abs(lead.value)) + ("" if metric in NOT_SHARES else " points")
        if metric in LOWER_IS_BETTER:
            side = "lower than, and so ahead of," if lead.value < 0 else "higher than, and so behind,"
        else:
            side = "ahead of" if lead.value > 0 else "behind"
        text = f"{first} is {size} {side} {second} in {name}"
    if lead.interval is None:
        return f"{text}, but the groups are too few to say whether that would hold on others."
    text += interval_aside(metric, lead, signed=True)
    if abs(lead.value) < 1e-9:
        return f"{text}."
    return f"{text}, which {'could be' if standing(metric, lead) == 'unclear' else 'is unlikely to be'} chance."


def control_phrase(name: str, task: TaskSummary) -> str:
    """What a control is given."""
    site = task.site_unit or "site"
    owned = f"{site}'" if site.endswith("s") else f"{site}'s"
    return {"site": f"the {owned} name", "conditions": "the recording conditions", "background": "the background"}[name]


def controls_clause(names: Sequence[str], task: TaskSummary) -> str:
    """As in "the farm's name alone scores 76% and the background alone 73%"."""
    verbs = [" score" if names[0] == "conditions" else " scores", *[""] * (len(names) - 1)]
    clauses = [
        f"{control_phrase(name, task)} alone{verb} {task.baselines[name].balanced_accuracy:.0%}"
        for name, verb in zip(names, verbs, strict=True)
    ]
    return listed(clauses, "and")


def shortcut_sentence(task: TaskSummary) -> str | None:
    if not task.shortcuts:
        return None
    text = f"{controls_clause(task.shortcuts, task)}, so this model's {task.balanced_accuracy:.0%} "
    text += "may not come from the animal."
    if task.within_site is not None:
        text += f" Within one {task.site_unit or 'site'} this model scores {task.within_site:.0%}."
    return capitalized(text)


def rung_name(rung: str, task: TaskSummary) -> str:
    """What a rung of the ladder holds out."""
    units = {"animal": task.animal_unit, "group": task.group_unit, "site": task.site_unit}
    return "random rows" if rung == "rows" else f"each {units[rung] or rung}"


def shown_metrics(scores: Scores) -> list[str]:
    """Where the labels are numbers, their error says what the steps would."""
    hidden = "mean_steps_off" if scores.estimate("mean_absolute_error") else None
    return [metric for metric in METRIC_NAMES if scores.estimate(metric) and metric != hidden]


def listed(names: Sequence[str], conjunction: str) -> str:
    return f"{', '.join(names[:-1])} {conjunction} {names[-1]}" if len(names) > 1 else names[0]


def breakdown_metrics(first: str, parts: Mapping[str, Part]) -> list[str]:
    """The few metrics that a breakdown shows."""
    figures = next(iter(parts.values())).figures
    if "f_score" in figures:
        return [first, "not_attempted", "correct_given_attempted", "f_score"]
    if "pearson" in figures:
        return [first, "pearson", "reward"]
    other = "balanced_accuracy" if first == "accuracy" else "accuracy"
    return [first, other, "quadratic_kappa"] if "quadratic_kappa" in figures else [first, other]


def format_effective_groups(effective_groups: float) -> str:
    """Rounded down, so that 2.96 does not read as enough."""
    return f"{math.floor(effective_groups * 10) / 10:,g}"


def brief(setting: object) -> str:
    text = "(default)" if setting is None else setting if isinstance(setting, str) else json.dumps(setting)
    text = " ".join(text.split())
    return text if len(text) <= 48 else f"{text[:45]}..."


def setting_phrase(name: str, value: object) -> str:
    """Short enough for a run's name."""
    if value is None:
        return f"default {name}"
    return f"{name}={brief(value)}" if len(brief(value)) <= 24 else f"custom {name}"


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def group_noun(unit: str) -> str:
    """The unit itself if it is one word that takes a plain s, as `owner` does. Otherwise `group`."""
    return unit if re.fullmatch(r"[a-z]+(?<![sxyzh])(?<!sheep)", unit) else "group"


def count_groups(count: int, unit: str) -> str:
    return counted(count, group_noun(unit))
