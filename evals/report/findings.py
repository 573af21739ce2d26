"""Answers a reader's three questions in sentences: which model is best, is its lead real, and is it a shortcut?"""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from evals.report.boards import Board, guess
from evals.report.entries import Entry
from evals.scores import sentences
from evals.scores.chance import interval_is_above as is_above_chance
from evals.scores.intervals import Estimate
from evals.scores.metrics import METRICS
from evals.scores.sentences import listed, standing, with_unit
from evals.scores.shortcuts import control_scores
from evals.scores.summary import TaskSummary

Tone = Literal["plain", "good", "caution"]

_STANDINGS = (
    ("behind", "is clearly behind", "and"),
    ("unclear", "cannot be told apart from", "or"),
    ("ahead", "is clearly ahead of", "and"),
    ("untested", "was scored on too few groups to be tested against", "or"),
)
_MOST_NAMES = 4


class Finding(NamedTuple):
    question: str
    verdict: str
    text: str
    tone: Tone = "plain"
    defines: str | None = None
    """The page defines this metric under the finding, where it first appears."""


def findings(board: Board) -> list[Finding]:
    if not board.ranked:
        if any(entry.is_complete for entry in board.entries):
            text = f"The replies of the complete runs leave {METRICS[board.metric].name} undefined."
            return [Finding("Which model is best?", "None can be ranked", text, "caution", board.metric)]
        text = "A run is ranked once all its rows are scored, as those that are missing may be the hard ones."
        verdict = "No run is complete" if len(board.entries) > 1 else "The run is incomplete"
        return [Finding("Which model is best?", verdict, text, "caution", board.metric)]
    lead = _lead_over_runs(board) if len(board.ranked) > 1 else _lead_over_baselines(board)
    return [_best(board), lead, _reason(board)]


def _best(board: Board) -> Finding:
    best, metric = board.ranked[0], board.metric
    score = best.scores.estimate(metric)
    assert score is not None
    reached = f"{with_unit(metric, score.value)} {METRICS[metric].name}"
    rows, widest = sentences.counted(len(best.row_ids), "row"), board.widest
    text = f"reaches {reached}{sentences.interval_aside(metric, score)} on {rows}."
    if not board.same_rows:
        whose = "Other runs have other rows" if widest is best else f"{widest.name} has {len(widest.row_ids):,} rows"
        text += f" {whose}, so their order may mislead."
    if guessed := guess(best.scores, metric):
        subject = "Chance is" if guessed.name == "chance" else "The best constant answer gets"
        text += f" {subject} {with_unit(metric, guessed.value)}{_classes_aside(best)}."
    top = next(line for line in board.lines if line.entries[0].row_ids == best.row_ids)
    if top.baseline and (better := top.scores.estimate(metric)):
        text += f" The {top.role} “{top.name}” does better, with {with_unit(metric, better.value)}."
    if len(board.entries) == 1:
        return Finding("How well does it score?", reached, f"{best.name} {text}", defines=metric)
    tied = [
        e.name for e in board.ranked if (other := e.scores.estimate(metric)) and abs(other.value - score.value) < 1e-9
    ]
    verdict, subject = (f"A tie of {_some(tied, 'and')}", best.name) if len(tied) > 1 else (best.name, "It")
    alone = " No other run can be ranked." if len(board.ranked) == 1 else ""
    if widest is not best:
        verdict += f", but on only {rows}" if len(tied) == 1 else ", but not on the same rows"
    tone: Tone = "plain" if board.same_rows else "caution"
    return Finding("Which model is best?", verdict, f"{subject} {text}{alone}", tone, metric)


def _classes_aside(entry: Entry) -> str:
    found, classes = len(entry.scores.per_class_recall), len(entry.info.labels)
    return f", as its rows hold only {found} of the {classes} classes" if 0 < found < classes else ""


def _lead_over_runs(board: Board) -> Finding:
    question, metric, (best, second, *others) = "Is its lead real?", board.metric, board.ranked
    if (lead := best.lead_over(second, metric)) is None:
        return Finding(question, "It cannot be tested", f"It has too few rows in common with {second.name}.", "caution")
    if best.row_ids == second.row_ids:
        text = sentences.lead_sentence("It", second.name, metric, lead)
    else:
        shared = sentences.counted(len(best.row_ids & second.row_ids), "row")
        text = f"On the {shared} that both scored, {sentences.lead_sentence('it', second.name, metric, lead)}"
    leads = {other.name: margin for other in others if (margin := best.lead_over(other, metric))}
    leads |= _baseline_leads(board, best)
    against_second = standing(metric, lead)
    if against_second == "untested":
        return Finding(question, _too_few(best.scores), text, "caution")
    text = f"{text} {_standings_sentence(metric, leads)}".strip()
    if against_second != "ahead":
        verdict = "No, it could be chance" if against_second == "unclear" else "No, not on the same rows"
        return Finding(question, verdict, text, "caution")
    if all(standing(metric, margin) == "ahead" for margin in leads.values()):
        return Finding(question, "Yes", text, "good")
    return Finding(question, "Yes over the next run, but not over all", text, "caution")


def _lead_over_baselines(board: Board) -> Finding:
    question, best = "Does it beat the baselines and controls?", board.ranked[0]
    if not (leads := _baseline_leads(board, best)):
        return Finding(question, "There are none", "To see whether a lead is real, report two complete runs together.")
    standings = {standing(board.metric, lead) for lead in leads.values()}
    text = _standings_sentence(board.metric, leads)
    if standings == {"ahead"}:
        return Finding(question, "Yes", text, "good")
    verdict = "Not all of them" if "ahead" in standings else "No, not clearly"
    return Finding(question, _too_few(best.scores) if standings == {"untested"} else verdict, text, "caution")


def _baseline_leads(board: Board, entry: Entry) -> dict[str, Estimate]:
    phrases = {"constant": "the best constant answer", "always_c": "always answering C"}
    phrases |= {name: f"{sentences.control_phrase(name, entry.scores)} alone" for name in control_scores(entry.scores)}
    place = next(place for place, line in enumerate(board.lines) if not line.baseline and line.entries == [entry])
    leads = {}
    for name in board.baselines:
        for position, line in enumerate(board.lines):
            is_beside_it, beside = entry in line.entries, line.entries[0]
            # Another run's baseline counts too, if it answered the same rows or stands higher.
            counts = line.baseline == name and (is_beside_it or beside.row_ids == entry.row_ids or position < place)
            if counts and (lead := entry.lead_over_baseline(name, board.metric, None if is_beside_it else beside)):
                shared = "" if entry.row_ids == beside.row_ids else " on the rows that they share"
                leads[phrases.get(name, line.name) if is_beside_it else line.name + shared] = lead
    return leads


def _standings_sentence(metric: str, leads: Mapping[str, Estimate]) -> str:
    # Those that score higher come first, as a long list is cut short.
    leads = dict(sorted(leads.items(), key=lambda item: (item[1].value > 0) != METRICS[metric].lower_is_better))
    clauses = [
        f"It {verb} {_some(names, conjunction)}."
        for key, verb, conjunction in _STANDINGS
        if (names := [name for name, lead in leads.items() if standing(metric, lead) == key])
    ]
    return " ".join(clauses)


def _reason(board: Board) -> Finding:
    """Say whether a run beats guessing without a shortcut. Both are judged in balanced accuracy."""
    best, is_alone = board.ranked[0], len(board.ranked) == 1
    question = f"Is {'it' if is_alone else 'any'} better than guessing, for the right reason?"
    if best.scores.chance is None:
        return Finding(question, "Not tested", "The answers are free text, so there is no level of chance to beat.")
    above = [
        entry
        for entry in board.ranked
        if is_above_chance(entry.scores.estimate("balanced_accuracy"), entry.scores.chance)
    ]
    entry = next((entry for entry in above if not entry.scores.shortcuts), above[0] if above else best)
    task, subject = entry.scores, "It" if is_alone else entry.name
    defines = None if board.metric == "balanced_accuracy" else "balanced_accuracy"
    chance = f"chance ({task.chance:.1%}{' in balanced accuracy' if defines else ''}{_classes_aside(entry)})"
    if not above:
        if not task.intervals["balanced_accuracy"]:
            text = f"{subject} has no interval of balanced accuracy, so it cannot be told from {chance}."
            return Finding(question, _too_few(task), text, "caution", defines)
        text = f"Its interval does not lie above {chance}." if is_alone else f"No run's interval lies above {chance}."
        return Finding(question, "Not clearly better than guessing", text, "caution", defines)

    text, site = f"{subject} is clearly above {chance}.", task.site_unit or "site"
    new_site = entry.ladder.get("site")
    at_new_site = f" With {entry.rung_name('site')} held out it scores {new_site.value:.0%}." if new_site else ""
    if task.shortcuts:
        verdict = "Above chance, but a shortcut may explain it"
        if _tells_the_site(task):
            verdict = f"No, the score mostly tells the {site}"
        others = "" if is_alone else " No run is both clearly above chance and free of shortcuts."
        return Finding(question, verdict, f"{text} {task.shortcut_sentence}{at_new_site}{others}", "caution", defines)
    if not (controls := list(control_scores(task))):
        return Finding(question, "Better than guessing", f"{text} No control was scored to say why.", "plain", defines)
    text += f" No control explains that: {sentences.controls_clause(controls, task)}.{at_new_site}"
    if best is not entry and best.scores.shortcuts:
        text += f" As for {best.name}: {best.scores.shortcut_sentence}"
    if new_site and not is_above_chance(new_site, task.chance):
        return Finding(question, f"Yes, but not clearly at a new {site}", text, "caution", defines)
    return Finding(question, "Yes, as far as the controls can tell", text, "good", defines)


def _tells_the_site(task: TaskSummary) -> bool:
    """Return whether the site is a shortcut, and over half of the margin above chance is gone within a site."""
    if "site" not in task.shortcuts or task.within_site is None:
        return False
    return task.within_site < ((task.balanced_accuracy or 0) + (task.chance or 0)) / 2


def _too_few(task: TaskSummary) -> str:
    return f"Too few {sentences.group_noun(task.group_unit)}s to say"


def _some(names: list[str], conjunction: str) -> str:
    if len(names) > _MOST_NAMES + 1:
        names = [*names[:_MOST_NAMES], f"{len(names) - _MOST_NAMES} more"]
    return listed(names, conjunction)
