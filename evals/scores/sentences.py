"""Puts scores, baselines and differences into words, for the terminal and the report alike."""

import json
import math
import re
from collections.abc import Sequence

from data_contracts.support.nouns import as_noun, plural
from evals.models.baselines.model import ALL_CONTROLS, BASELINES, CONTROLS, TRAINING_MEAN
from evals.scores.intervals import Estimate
from evals.scores.metrics import METRICS
from evals.scores.summary import TaskSummary

SYNTHETIC = "SYNTHETIC sample data: these scores say nothing about animals or models."

BASELINE_NAMES = {
    "constant": "best constant",
    "always_c": "always C",
    TRAINING_MEAN: "training mean",
    "features": BASELINES["features"].title,
    **{name: control.title for name, control in CONTROLS.items()},
}


def definition(metric: str, task: TaskSummary) -> str:
    """Return a metric's definition, as a phrase that can follow its name and "is"."""
    text = METRICS[metric].definition.format(group=group_noun(task.group_unit), site=task.site_unit or "site")
    return f"{text}; lower is better" if METRICS[metric].lower_is_better else text


def metric_name(metric: str, task: TaskSummary) -> str:
    return f"within one {task.site_unit}" if metric == "within_site" and task.site_unit else METRICS[metric].name


def baseline_name(name: str, task: TaskSummary) -> str:
    return f"{task.site_unit} alone" if name == "site" and task.site_unit else BASELINE_NAMES[name]


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def number(metric: str, value: float, *, signed: bool = False) -> str:
    """Format a score without its unit. A share is given in percent."""
    sign = "+" if signed else ""
    if METRICS[metric].is_share:
        return f"{100 * value:{sign}z.1f}"
    is_tiny = metric == "mean_absolute_error" and 0 < abs(value) < 0.01  # it is in the label's unit
    return f"{value:{sign}.3g}" if is_tiny or abs(value) >= 1e6 else f"{value:{sign}z.3f}"


def rounded(metric: str, value: float) -> str:
    """Format a score for a sentence, as 54% or 0.15."""
    if METRICS[metric].is_share:
        return f"{value:.0%}"
    return number(metric, value) if metric == "mean_absolute_error" or abs(value) >= 1e6 else f"{value:z.2f}"


def tested(task: TaskSummary, value: float) -> str:
    """Format a score that is compared with chance, as 54% or R² 0.15."""
    return "R² " * task.is_measurement + rounded(task.tested_metric, value)


def with_unit(metric: str, value: float) -> str:
    return number(metric, value) + ("%" if METRICS[metric].is_share else "")


def interval_text(metric: str, estimate: Estimate, *, signed: bool = False) -> str:
    if estimate.interval is None:
        return ""
    low, high = estimate.interval
    return (
        "exactly" if low == high else f"{number(metric, low, signed=signed)} to {number(metric, high, signed=signed)}"
    )


def interval_aside(metric: str, estimate: Estimate, *, signed: bool = False) -> str:
    """Return the interval in brackets, to follow a score in a sentence, or nothing if it has no width."""
    has_width = estimate.interval and estimate.interval[0] < estimate.interval[1]
    return f" (95% interval {interval_text(metric, estimate, signed=signed)})" if has_width else ""


def estimate_text(metric: str, estimate: Estimate | None, *, signed: bool = False) -> str:
    if estimate is None:
        return "-"
    value = number(metric, estimate.value, signed=True) if signed else with_unit(metric, estimate.value)
    return f"{value} ({interval_text(metric, estimate, signed=signed)})" if estimate.interval else value


def standing(metric: str, lead: Estimate) -> str:
    """Return `ahead` or `behind` if the interval excludes zero, `unclear` if not, and `untested` if there is none."""
    if lead.interval is None:
        return "untested"
    if lead.interval[0] <= 0 <= lead.interval[1]:
        return "unclear"
    return "ahead" if (lead.interval[0] > 0) != METRICS[metric].lower_is_better else "behind"


def lead_sentence(first: str, second: str, metric: str, lead: Estimate) -> str:
    """Say how far the first model is ahead of or behind the second. `lead` is its score minus the second's."""
    name = METRICS[metric].name
    is_tie = abs(lead.value) <= (0 if metric == "mean_absolute_error" else 1e-9)
    if is_tie:
        text = f"{first} and {second} have the same {name}"
    else:
        size = number(metric, abs(lead.value)) + (" points" if METRICS[metric].is_share else "")
        if METRICS[metric].lower_is_better:
            side = "lower than, and so ahead of," if lead.value < 0 else "higher than, and so behind,"
        else:
            side = "ahead of" if lead.value > 0 else "behind"
        text = f"{first} is {size} {side} {second} in {name}"
    if lead.interval is None:
        return f"{text}, but the groups are too few to say whether that would hold on others."
    text += interval_aside(metric, lead, signed=True)
    if is_tie:
        return f"{text}."
    return f"{text}, which {'could be' if standing(metric, lead) == 'unclear' else 'is unlikely to be'} chance."


def control_phrase(name: str, task: TaskSummary) -> str:
    """Name what a control is given, as in "the farm's name"."""
    site = task.site_unit or "site"
    return CONTROLS[name].given.format(sites=f"{site}'" if site.endswith("s") else f"{site}'s")


def given_phrase(parts: Sequence[str]) -> str:
    """Name what a model is given, as in "the sound and the fields"."""
    return listed([f"the {part}" for part in parts], "and") if parts else "nothing of the row"


def controls_clause(names: Sequence[str], task: TaskSummary) -> str:
    """Give the controls' scores, as in "the farm's name alone scores 76% and the background alone 73%"."""
    verbs = [" score" if names[0] in ("conditions", ALL_CONTROLS) else " scores", *[""] * (len(names) - 1)]
    clauses = [
        f"{control_phrase(name, task)}{'' if name == ALL_CONTROLS else ' alone'}{verb} "
        + tested(task, task.baselines[name].value(task.tested_metric))
        for name, verb in zip(names, verbs, strict=True)
    ]
    return listed(clauses, "and")


def shortcut_sentence(task: TaskSummary) -> str | None:
    if not task.shortcuts:
        return None
    text = f"{controls_clause(task.shortcuts, task)}, so this model's {tested(task, task.value(task.tested_metric))} "
    text += "may not come from the animal."
    if task.within_site is not None:
        text += f" Within one {task.site_unit or 'site'} this model scores {task.within_site:.0%}."
    return capitalized(text)


def rung_name(rung: str, task: TaskSummary) -> str:
    """Name what a rung of the ladder holds out, as in "each owner"."""
    units = {"animal": task.animal_unit, "group": task.group_unit, "site": task.site_unit}
    return "random rows" if rung == "rows" else f"each {as_noun(units[rung] or rung)}"


def listed(names: Sequence[str], conjunction: str) -> str:
    return f"{', '.join(names[:-1])} {conjunction} {names[-1]}" if len(names) > 1 else names[0]


def format_effective_groups(effective_groups: float) -> str:
    """Round down to one decimal, so that 2.96 does not read as the 3 that an interval needs."""
    return f"{math.floor(effective_groups * 10) / 10:,g}"


def brief(setting: object) -> str:
    text = "(default)" if setting is None else setting if isinstance(setting, str) else json.dumps(setting)
    text = " ".join(text.split())
    return text if len(text) <= 48 else f"{text[:45]}..."


def setting_phrase(name: str, value: object) -> str:
    """Describe a setting briefly enough for a run's name."""
    if value is None:
        return f"default {name}"
    return f"{name}={brief(value)}" if len(brief(value)) <= 24 else f"custom {name}"


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def group_noun(unit: str) -> str:
    """Return the unit, such as `owner`, if it is one word whose plural takes an s. Otherwise return `group`."""
    words = as_noun(unit)
    return words if re.fullmatch(r"[a-z]+(?<![sxyzh])(?<!sheep)", words) else "group"


def groups_in_words(unit: str) -> str:
    return plural(as_noun(unit))


def count_groups(count: int, unit: str) -> str:
    return counted(count, as_noun(unit), groups_in_words(unit))
