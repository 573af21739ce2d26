"""Answers a reviewer's four questions about one run on one task, in the words that every output shows.

The first two findings concern the score, the third the controls, and the fourth other sites. A later finding claims
nothing for a model that the second has not shown to be above chance.
"""

from statistics import fmean
from typing import Literal, NamedTuple

from data_contracts.errors import list_some
from data_contracts.support.nouns import plural
from evals.models.baselines.model import ALL_CONTROLS, TRAINING_MEAN
from evals.scores.chance import interval_is_above, is_above_chance
from evals.scores.intervals import PRECISE_ENOUGH, Estimate
from evals.scores.metrics import METRICS
from evals.scores.sentences import control_phrase, count_groups, counted, groups_in_words, listed, rounded, tested
from evals.scores.shortcuts import control_scores
from evals.scores.summary import TaskSummary
from evals.validation.folds import SITE
from evals.validation.permutation import SIGNIFICANCE

_ABOUT_CHANCE = 0.02

Tone = Literal["plain", "good", "caution"]


class Finding(NamedTuple):
    question: str
    verdict: str
    text: str
    tone: Tone = "plain"
    claim: str | None = None
    """This clause says what a yes means. It is shown exactly if the tone is `good`."""


def findings(task: TaskSummary) -> list[Finding]:
    if not (score := task.estimate(task.headline)):
        return []
    found = [_how_good(task, score)]
    if task.chance is not None:
        chance, claim = _chance(task), "it does better than guessing"
        if chance.tone == "good" and task.value(task.tested_metric) <= task.chance:
            claim = "it picks up something of the label, though its answers are no better than guesses"
        elif task.per_site:
            claim += f" at the {plural(str(task.site_unit))} that it knows"
        found.append(chance._replace(claim=claim))
        if controls := control_scores(task):
            given = _given(ALL_CONTROLS if len(controls) > 1 else next(iter(controls)), task)
            found.append(_controls(task)._replace(claim=f"it picks up more than just {given}"))
        if task.site_unit:
            other = "any other" if task.test_sites else "another"
            found.append(_other_sites(task)._replace(claim=f"it would beat guessing at {other} {task.site_unit}"))
    return found


def adds_to_controls(task: TaskSummary) -> bool:
    beyond = task.beyond_controls
    return bool(is_above_chance(task) and beyond and beyond.interval and beyond.interval[0] > 0)


def holds_at_other_sites(task: TaskSummary) -> bool:
    return is_above_chance(task) and interval_is_above(task.ladder_estimates.get(SITE), task.chance_at_new_sites)


def is_precise(task: TaskSummary) -> bool:
    interval = task.intervals[task.headline]
    return interval is not None and (interval[1] - interval[0]) / 2 <= PRECISE_ENOUGH


def guessing(task: TaskSummary) -> str:
    """Name what scores chance."""
    if not task.is_measurement:
        return "guessing"
    return "guessing the training mean" if TRAINING_MEAN in task.baselines else "guessing the mean"


def precise_enough(task: TaskSummary) -> str:
    return f"±{PRECISE_ENOUGH}" if task.is_measurement else f"±{100 * PRECISE_ENOUGH:g} points"


def _how_good(task: TaskSummary, score: Estimate) -> Finding:
    question, verdict = "How good is it?", f"{score.value:.0%} {METRICS[task.headline].name}"
    if task.is_measurement:
        verdict = tested(task, score.value)
    subject = f"Trained on {task.trained_on.id}, the model" if task.trained_on else "The model"
    text = f"{subject} reaches {verdict} on {count_groups(task.groups, task.group_unit)}"
    if task.scored < task.rows:
        text += " so far"
    if task.per_site:
        verdict += f", for {plural(str(task.site_unit))} that it knows"
        text += f" from {plural(str(task.site_unit))} that it knows"
    if task.is_measurement and (unanswered := sum(task.shares.values())):
        text += f", leaving out the {unanswered:.0%} of its replies that hold no number"
    if task.chance is not None and task.headline == task.tested_metric:
        text += f", where {guessing(task)} reaches {rounded(task.headline, task.chance)}"
    if task.is_measurement:
        text += (
            f". Its answers are off by {rounded('mean_absolute_error', task.value('mean_absolute_error'))} on average"
        )
    if not score.interval:
        these = f"These {groups_in_words(task.group_unit)} are" if task.is_measurement else "That is"
        return Finding(question, verdict, f"{text}. {these} too few to say what it would reach on others.", "caution")
    (low, high), groups = score.interval, groups_in_words(task.group_unit)
    if low == high and not task.is_measurement:
        return Finding(question, verdict, f"{text}. It gives one answer throughout, so it would do the same on others.")
    text += f". On other {groups} like these, expect {_between(task, score)} (95% interval)"
    if not is_precise(task) and task.groups_needed:
        text += (
            f"; about {count_groups(task.groups_needed, task.group_unit)} would narrow that to {precise_enough(task)}"
        )
    return Finding(question, verdict, f"{text}.")


def _chance(task: TaskSummary) -> Finding:
    question, score, test = "Is it more than chance?", task.tested_score, task.permutation
    groups, is_interval_above = groups_in_words(task.group_unit), interval_is_above(score, task.chance)
    assert score is not None and task.chance is not None
    if not test:
        untested = f"There is no permutation test, because {task.untested.get('permutation', 'none was made')}."
        if is_interval_above:
            text = f"The model is above chance, as the whole interval of its {METRICS[task.tested_metric].name} is."
            return Finding(question, "Yes", f"{text} {untested}", "good")
        why = "its interval does not lie above it" if score.interval else "it has no interval"
        return Finding(
            question, "Not shown", f"The model is not shown to be above chance, as {why}. {untested}", "caution"
        )

    p = f"permutation test, p = {test.p_value:.3f}"
    if test.rows > task.rows:
        p = f"permutation test on all {test.rows:,} rows, p = {test.p_value:.3f}"
    if not is_above_chance(task):
        text = f"The model is not shown to be above chance ({p}, where {SIGNIFICANCE} or less is needed)."
        if is_interval_above:
            others = plural(task.site_unit) if task.site_unit else groups
            text += f" Its interval lies above chance, but that may come from differences between {others}."
        return Finding(question, "Not shown", text, "caution")
    subject = "The model's features tell" if test.refitted else "The model tells"
    text = f"{subject} the classes apart in new {groups} ({p}), so it is above chance."
    if score.value <= task.chance:
        text += " Yet on the scored rows its answers are right no more often than guesses."
        return Finding(question, "Yes, but its answers do not show it", text, "good")
    if not is_interval_above:
        fault = "Its interval still includes chance" if score.interval else "It has no interval"
        text += f" {fault}, because these {groups} are too few to say by how much."
    return Finding(question, "Yes", text, "good")


def _controls(task: TaskSummary) -> Finding:
    question, controls, beyond = "Does it add to the controls?", control_scores(task), task.beyond_controls
    assert task.chance is not None
    # The best is named, since one control alone can beat the forest that is given them all.
    best = max(task.shortcuts or controls, key=lambda name: (controls[name].value, name == ALL_CONTROLS))
    ours, theirs = task.value(task.tested_metric), controls[best].value
    text = f"A control that is given only {_given(best, task)} reaches {tested(task, theirs)}"
    if task.is_measurement and round(theirs, 2) > max(round(ours, 2), 0):
        text += ", so that alone explains more of the variance than the model does"
    elif theirs >= ours and (task.shortcuts or theirs > task.chance):
        text += ", which is no less than the model"
    elif task.shortcuts:
        text += ", so much of the model's score can be had by that shortcut"

    if not beyond:
        test = f"Whether the model adds to the controls is not tested, because {task.untested.get('beyond_controls')}"
        return Finding(question, "Not tested", f"{text}. {test}.", "caution")
    if not beyond.interval:
        test = f"The {groups_in_words(task.group_unit)} are too few to say whether the model adds to the controls"
        return Finding(question, "Not tested", f"{text}. {test}.", "caution")
    r = f"r = {beyond.r:z.2f}, 95% interval {beyond.interval[0]:z.2f} to {beyond.interval[1]:z.2f}"
    if adds_to_controls(task):
        test = f"The model {'still ' * bool(task.shortcuts)}adds something that the controls miss ({r})"
        verdict = "Yes, but they explain much of its score" if task.shortcuts else "Yes"
        return Finding(question, verdict, f"{text}. {test}.", "good")
    test = f"The model is not shown to add to the controls ({r})"
    if beyond.interval[0] > 0:
        test = f"The model may add to the controls ({r}), but that counts only once it is shown to be above chance"
    return Finding(question, "Not shown", f"{text}. {test}.", "caution")


def _given(control: str, task: TaskSummary) -> str:
    """Name what a control is given, as in "the clip's length, loudness and background"."""
    parts = {
        "conditions": ["clip's length", "loudness"] if "background" in task.baselines else ["recording conditions"],
        "background": ["background"],
        "site": [control_phrase("site", task).removeprefix("the ")],
    }
    names = [name for name in parts if name in task.baselines] if control == ALL_CONTROLS else [control]
    return f"the {listed([part for name in names for part in parts[name]], 'and')}"


def _other_sites(task: TaskSummary) -> Finding:
    site = str(task.site_unit)
    question, score = f"Will it hold at another {site}?", task.ladder_estimates.get(SITE)
    if task.test_sites and not task.trained_on:
        there = f"{site if len(task.test_sites) == 1 else plural(site)} {list_some(task.test_sites)}"
        text = (
            f"The scored rows are from the {there}, and no training row is, so the score is for a new {site}. Its "
            f"interval is over the {groups_in_words(task.group_unit)} there, and does not cover other {plural(site)}."
        )
        return Finding(question, f"Tested only at {list_some(task.test_sites)}", text)
    if not (score and task.per_site and task.chance is not None):
        text = f"No {site} was held out, because {task.untested.get('per_site')}."
        if task.within_site is not None:
            text += f" Within one {site} the model reaches {task.within_site:.0%}."
        return Finding(question, "Not tested", text, "caution")

    sites, holds = counted(len(task.per_site), site, plural(site)), holds_at_other_sites(task)
    text = (
        f"Tested on each of the {sites} after learning from the others, the model reaches {tested(task, score.value)}"
    )
    if fails := task.is_measurement and score.value < 0:
        text += f", which is worse than one mean for all the rows, so it fails at a new {site}. Over others like them"
        text += f" expect {_between(task, score)}." if score.interval else ", there are too few to say."
    elif not score.interval:
        text += ", but they are too few to say whether it would hold at another."
    elif holds:
        text += f", and over others like them expect {_between(task, score)}, which is above chance."
    else:
        text += f", and over others like them expect {_between(task, score)}, so it is not shown to hold there."
    verdict = "Yes" if holds else "No, it failed at these" if fails else "Not shown"
    return Finding(question, verdict, text + _site_by_site(task, score), "good" if holds else "caution")


def _site_by_site(task: TaskSummary, pooled: Estimate) -> str:
    parts = [(part.score, part.classes) for part in (task.per_site or {}).values() if part.score is not None]
    if not parts or task.chance is None:
        return ""
    scores, of_mixed = [score for score, _ in parts], [score for score, classes in parts if classes != 1]
    text = (
        f" The worst of these {len(scores)} scores {tested(task, min(scores))} and the best {tested(task, max(scores))}"
    )
    text += ", each against its own mean" * task.is_measurement
    if lone := len(scores) - len(of_mixed):
        text += f", and {lone} of them {'has' if lone == 1 else 'have'} only one class"
    # Where the sites do no worse than chance one by one, only pooling them can have put the whole below it.
    is_artefact = pooled.value < task.chance and fmean(of_mixed or [1]) >= task.chance - _ABOUT_CHANCE
    if is_artefact and not task.is_measurement:
        text += (
            f"; the score is below chance because a new {task.site_unit} gets answers that lean to the others' classes"
        )
    return f"{text}."


def _between(task: TaskSummary, score: Estimate) -> str:
    assert score.interval is not None
    low, high = (rounded(task.headline, end) for end in score.interval)
    return f"{'an R² ' * task.is_measurement}between {low} and {high}"
