"""Draws a leaderboard's conclusions: the best run, what was shown of it, the number to report, and the next step."""

from collections.abc import Iterator
from typing import NamedTuple

from data_contracts.support.nouns import plural
from evals.report.boards import Board
from evals.report.entries import Entry
from evals.scores import sentences
from evals.scores.chance import interval_is_above, is_above_chance
from evals.scores.findings import findings, guessing, holds_at_other_sites, is_precise, precise_enough
from evals.scores.intervals import Estimate
from evals.scores.metrics import METRICS
from evals.scores.sentences import count_groups, groups_in_words, listed, rounded, standing, tested
from evals.scores.summary import TaskSummary
from evals.validation.folds import ROWS, SITE

_MOST_NAMES = 4
_WORTH_A_MENTION = 0.01


class Conclusion(NamedTuple):
    heading: str
    answer: str
    reason: str = ""


def conclusions(board: Board) -> list[Conclusion]:
    if not board.ranked:
        return [_nothing_ranked(board)]
    best = board.ranked[0]
    found = [
        _best(board) if len(board.entries) > 1 else None,
        *_claims(best.scores),
        _to_report(board),
        _next_step(best),
    ]
    return [conclusion for conclusion in found if conclusion]


def _nothing_ranked(board: Board) -> Conclusion:
    if any(entry.is_complete for entry in board.entries):
        why = f"The replies of the complete runs leave {METRICS[board.metric].name} undefined."
        return Conclusion("Best model", "No run can be ranked.", why)
    answer = "No run is complete." if len(board.entries) > 1 else "The run is incomplete."
    why = "A run is ranked once all its rows are scored, as those that are missing may be the hard ones."
    return Conclusion("Best model", answer, why)


def _best(board: Board) -> Conclusion:
    (best, *others), metric = board.ranked, board.metric
    standings = {
        other.name: standing(metric, lead) if (lead := best.lead_over(other, metric)) else "untested"
        for other in others
    }
    phrases = {
        "behind": "On the rows that both scored, it is clearly behind {}.",
        "unclear": "Its lead over {} is too small to be sure of.",
        "untested": "There are too few {groups} to test its lead over {}.",
        "ahead": "It is clearly ahead of {}.",
    }
    reasons = [
        phrase.format(_some(names), groups=groups_in_words(board.info.group_unit))
        for key, phrase in phrases.items()
        if (names := [name for name, found in standings.items() if found == key])
    ]
    if not board.same_rows:
        reasons.append(f"The runs scored different rows, and this one {len(best.row_ids):,}.")
    top = next(line for line in board.lines if line.entries[0].row_ids == best.row_ids)
    if top.baseline and (better := top.scores.estimate(metric)):
        reasons.append(f"The {top.role} “{top.name}” does better, with {sentences.with_unit(metric, better.value)}.")
    is_clear = set(standings.values()) <= {"ahead"}
    answer = (
        f"{best.name}."
        if is_clear
        else f"No clear winner. {best.name} has the top score, and what follows is about it."
    )
    return Conclusion("Best model", answer, " ".join(reasons) or "No other run can be ranked.")


def _claims(task: TaskSummary) -> Iterator[Conclusion]:
    found = [finding for finding in findings(task) if finding.claim]
    if shown := [f"{sentences.capitalized(str(finding.claim))}." for finding in found if finding.tone == "good"]:
        caveat = ""
        if task.shortcuts:
            reached = max(task.baselines[name].value(task.tested_metric) for name in task.shortcuts)
            caveat = (
                f"Take care, though: where it scores {tested(task, task.value(task.tested_metric))}, a control that "
                f"goes only by how the data was recorded scores {tested(task, reached)}."
            )
        yield Conclusion("Shown", " ".join(shown), caveat)
    unproven = [f"That {finding.claim}." for finding in found if finding.tone != "good"]
    if found and not is_precise(task):
        unproven.append(f"That it would score much the same on other {groups_in_words(task.group_unit)}.")
    if unproven:
        yield Conclusion("Not shown", " ".join(unproven), "This run is not enough to say.")


def _site_gives_label_away(task: TaskSummary) -> bool:
    control = task.baselines.get("site")
    return bool(
        control and ("site" in task.shortcuts or interval_is_above(control.estimate(task.headline), task.chance))
    )


def _to_report(board: Board) -> Conclusion:
    best, metric = board.ranked[0], board.metric
    task, heading, site = best.scores, "Number to report", best.scores.site_unit
    score = best.ladder.get(SITE) or task.estimate("within_site")
    usual = task.tested_score
    if score and usual and score.value < usual.value and _site_gives_label_away(task):
        where = f"when each {site} is new to it" if SITE in best.ladder else f"within each {site}"
        why = (
            f"The {tested(task, usual.value)} below may flatter it, because just knowing the {site} is enough to "
            f"score {tested(task, task.baselines['site'].value(task.tested_metric))}."
        )
        chance = task.chance_at_new_sites or 0
        if (
            SITE in best.ladder
            and score.interval
            and score.interval[0] <= chance <= score.interval[1]
            and score.value >= chance
        ):
            why = f"That is too unsure to rule out guessing there ({tested(task, chance)}). {why}"
        elif SITE in best.ladder and score.value < chance:
            why = f"That is below guessing ({tested(task, chance)}). {why}"
        if SITE in best.ladder and not score.interval:
            why += f" The {plural(str(site))} are too few for an interval."
        return Conclusion(heading, f"{_in_full(task.tested_metric, score)}, {where}.", f"{why} Report both.")
    score, reasons = task.estimate(metric), []
    assert score is not None
    if task.chance is not None and metric == task.tested_metric:
        reasons.append(f"{sentences.capitalized(guessing(task))} gets {rounded(metric, task.chance)}.")
    if usual and (leaky := best.ladder.get(ROWS)) and leaky.value > usual.value + _WORTH_A_MENTION:
        met = groups_in_words(task.animal_unit or task.group_unit)
        reasons.append(f"Do not report the higher score on “random rows”, which tests {met} that it has learnt from.")
    known = f" from {plural(str(site))} that it knows" if task.per_site else ""
    answer = f"{_in_full(metric, score)}, on {count_groups(task.groups, task.group_unit)}{known}."
    return Conclusion(heading, answer, " ".join(reasons))


def _in_full(metric: str, score: Estimate) -> str:
    ends = score.interval if score.interval and score.interval[0] < score.interval[1] else ()
    interval = f" (95% interval {' to '.join(rounded(metric, end) for end in ends)})" if ends else ""
    value, name = rounded(metric, score.value), METRICS[metric].name
    return (
        f"{value} {name}{interval}" if METRICS[metric].is_share else f"{sentences.capitalized(name)} {value}{interval}"
    )


def _next_step(entry: Entry) -> Conclusion | None:
    """Return the most useful next step for this data, or None if the numbers suggest none."""
    task, heading = entry.scores, "Next step"
    if not (entry.info.label_kind.has_animals and (task.is_measurement or len(task.per_class_recall) > 1)):
        return None
    site, groups = task.site_unit or "", groups_in_words(task.group_unit)
    if task.is_measurement and _site_gives_label_away(task):
        why = f"The {plural(site)} differ so much that a model can score by telling them apart."
        return Conclusion(heading, f"Check that every {site} measures in the same way, or model each by itself.", why)
    if _site_gives_label_away(task):
        labels, sites = list(task.per_class_recall), entry.rows_by_site
        which = f"both {labels[0]} and {labels[1]}" if len(labels) == 2 else f"all {len(labels)} classes"
        lacking = sum(len(counts) < len(labels) for counts in sites.values())
        if not lacking:
            why = f"The {plural(site)} now differ in their mix, so the {site} gives the label away."
            return Conclusion(heading, f"Have every {site} record the classes in the same proportions.", why)
        why = f"Of the {len(sites)}, {lacking} did not."
        return Conclusion(heading, f"Have every {site} record {which}, in similar numbers.", why)
    if not is_precise(task):
        available = len(entry.task.uncapped_examples()) if entry.task else task.rows
        if available > task.rows:
            return Conclusion(heading, f"Score all {available:,} rows.", f"This run was limited to {task.rows:,}.")
        if task.split in ("test", "test_raw") and not task.test_sites and entry.run.plan.model_info.is_fitted:
            return Conclusion(heading, f"Score all the {groups}, with --split all.", f"Only {task.groups} were scored.")
        if not task.groups_needed:
            return Conclusion(heading, f"Collect data from more {groups}.", "These are too few for an interval.")
        answer = (
            f"Collect data from more {groups}: about {task.groups_needed:,} in all, where there are {task.groups:,}."
        )
        return Conclusion(heading, answer, f"That would narrow the interval to {precise_enough(task)}.")
    if is_above_chance(task) and not holds_at_other_sites(task):
        answer = f"Test it at another {site or 'site, such as another farm or lab'}."
        return Conclusion(heading, answer, "The score is precise enough here.")
    return None


def _some(names: list[str]) -> str:
    if len(names) > _MOST_NAMES + 1:
        names = [*names[:_MOST_NAMES], f"{len(names) - _MOST_NAMES} more"]
    return listed(names, "and")
