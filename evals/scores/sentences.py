"""How metrics, baselines and differences are put in words, alike in the terminal and in the report."""

import json
import math
import re
from collections.abc import Mapping, Sequence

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
_NOT_SHARES = ("mean_steps_off", "mean_absolute_error", "quadratic_kappa", "pearson", "spearman", "reward")

BASELINE_NAMES = {
    "constant": "best constant",
    "always_c": "always C",
    "features": "baseline/features",
    "conditions": "recording conditions",
    "background": "background",
    "site": "site",
}
_IN_A_SENTENCE = {
    "constant": "the best constant answer",
    "features": "baseline/features",
    "conditions": "a model of the recording conditions",
    "background": "a model of the background",
    "site": "a model of the site",
}
_STANDINGS = (
    ("ahead", "is clearly ahead of", "and"),
    ("behind", "is clearly behind", "and"),
    ("unclear", "cannot be told apart from", "or"),
    ("untested", "was scored on too few groups to be tested against", "or"),
)


def baseline_title(name: str, scores: BaselineScores) -> str:
    return f"{BASELINE_NAMES[name]} ({scores.answer})" if name == "constant" else BASELINE_NAMES[name]


def number(metric: str, value: float, *, signed: bool = False) -> str:
    """Shares in percent or points, without the unit."""
    sign = "+" if signed else ""
    return f"{value:{sign}z.3f}" if metric in _NOT_SHARES else f"{100 * value:{sign}z.1f}"


def with_unit(metric: str, value: float) -> str:
    return number(metric, value) + ("" if metric in _NOT_SHARES else "%")


def interval_text(metric: str, estimate: Estimate, *, signed: bool = False) -> str:
    if estimate.interval is None:
        return ""
    low, high = estimate.interval
    return (
        "exactly" if low == high else f"{number(metric, low, signed=signed)} to {number(metric, high, signed=signed)}"
    )


def _aside(metric: str, estimate: Estimate, *, signed: bool = False) -> str:
    """The interval, for a sentence."""
    has_width = estimate.interval and estimate.interval[0] < estimate.interval[1]
    return f" (95% interval {interval_text(metric, estimate, signed=signed)})" if has_width else ""


def estimate_text(metric: str, estimate: Estimate | None, *, signed: bool = False) -> str:
    if estimate is None:
        return "-"
    value = number(metric, estimate.value, signed=True) if signed else with_unit(metric, estimate.value)
    return f"{value} ({interval_text(metric, estimate, signed=signed)})" if estimate.interval else value


def standing(lead: Estimate) -> str:
    """`ahead` or `behind` if the interval leaves out zero, `unclear` if it does not, `untested` if there is none."""
    if lead.interval is None:
        return "untested"
    return "ahead" if lead.interval[0] > 0 else "behind" if lead.interval[1] < 0 else "unclear"


def lead_sentence(first: str, second: str, metric: str, lead: Estimate) -> str:
    name = METRIC_NAMES[metric]
    if abs(lead.value) < 1e-9:
        text = f"{first} and {second} have the same {name}"
    else:
        side = "ahead of" if lead.value > 0 else "behind"
        text = f"{first} is {number(metric, abs(lead.value))} points {side} {second} in {name}"
    if lead.interval is None:
        return f"{text}, but the groups are too few to say whether that would hold on others."
    text += _aside(metric, lead, signed=True)
    if abs(lead.value) < 1e-9:
        return f"{text}."
    return f"{text}, which {'could be' if standing(lead) == 'unclear' else 'is unlikely to be'} chance."


def finding(model: str, task: TaskSummary) -> str:
    """The score, and how it stands against the baselines, in two sentences."""
    score = task.estimate(task.headline)
    assert score is not None
    text = f"{model} reaches {with_unit(task.headline, score.value)} {METRIC_NAMES[task.headline]}"
    text += f"{_aside(task.headline, score)}."
    standings = {
        _IN_A_SENTENCE[name]: standing(scores.lead) for name, scores in task.baselines.items() if name in _IN_A_SENTENCE
    }
    clauses = []
    for key, verb, conjunction in _STANDINGS:
        if baselines := [baseline for baseline, own in standings.items() if own == key]:
            clauses.append(f"{verb} {_listed(baselines, conjunction)}")
    return f"{text} It {', and '.join(clauses)}." if clauses else text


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
    return _listed(clauses, "and")


def shortcut_sentence(task: TaskSummary) -> str | None:
    if not task.shortcuts:
        return None
    text = f"{controls_clause(task.shortcuts, task)}, so this model's {task.balanced_accuracy:.0%} "
    text += "may not come from the animal."
    if task.within_site is not None:
        text += f" Within one {task.site_unit or 'site'} this model scores {task.within_site:.0%}."
    return text[0].upper() + text[1:]


def rung_name(rung: str, task: TaskSummary) -> str:
    """What a rung of the ladder holds out."""
    units = {"animal": task.animal_unit, "group": task.group_unit, "site": task.site_unit}
    return "random rows" if rung == "rows" else f"each {units[rung] or rung}"


def shown_metrics(scores: Scores) -> list[str]:
    """Where the labels are numbers, their error says what the steps would."""
    hidden = "mean_steps_off" if scores.estimate("mean_absolute_error") else None
    return [metric for metric in METRIC_NAMES if scores.estimate(metric) and metric != hidden]


def _listed(names: list[str], conjunction: str) -> str:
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
    text = "(not set)" if setting is None else setting if isinstance(setting, str) else json.dumps(setting)
    text = " ".join(text.split())
    return text if len(text) <= 48 else f"{text[:45]}..."


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def group_noun(unit: str) -> str:
    """The unit itself if it is one word that takes a plain s, as `owner` does. Otherwise `group`."""
    return unit if re.fullmatch(r"[a-z]+(?<![sxyzh])(?<!sheep)", unit) else "group"


def count_groups(count: int, unit: str) -> str:
    return counted(count, group_noun(unit))
