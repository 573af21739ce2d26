"""Scores each rung of the ladder, and each site when it is held out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evals.runs.results import Result, WhyUntested
from evals.scores.answers import Answers, codes
from evals.scores.intervals import Estimate, Jackknife
from evals.scores.metrics import Replicates, measure
from evals.scores.summary import SiteScore
from evals.tasks.task import TaskInfo
from evals.validation.folds import ANIMAL, RUNGS, SITE


def rung_answers(info: TaskInfo, model: Answers, scored: Sequence[Result]) -> dict[str, Answers]:
    return {
        rung: model.answering(info, [result.ladder[rung] for result in scored])
        for rung in RUNGS
        if all(rung in result.ladder for result in scored) and not _holds_out_classes(info, rung, scored)
    }


def _holds_out_classes(info: TaskInfo, rung: str, scored: Sequence[Result]) -> bool:
    """Return whether most rows' classes leave training with their animal or site, as when the label is the animal."""
    if not info.label_kind.has_classes or rung not in (ANIMAL, SITE):
        return False
    if rung == ANIMAL and not any(result.animal for result in scored):
        return False
    units = [result.site if rung == SITE else result.animal or result.group_id for result in scored]
    units_of_class = Counter(label for label, _ in set(zip((result.target for result in scored), units, strict=True)))
    return sum(units_of_class[result.target] == 1 for result in scored) > len(scored) / 2


def why_no_site_rung(info: TaskInfo, scored: Sequence[Result]) -> WhyUntested:
    if info.trained_on:
        return f"the model learnt from {info.trained_on.id}, and from no row of this dataset"
    if info.test_sites:
        return "the test side was chosen by site, so the score itself is for a new one"
    if len({result.site for result in scored}) < 2:
        return "the rows come from only one"
    if _holds_out_classes(info, SITE, scored):
        return "most classes occur at only one, and so could not be learnt without it"
    if all(result.ladder for result in scored):
        return "holding one out leaves nothing to train on"
    return "that takes a model which is fitted here, with --split all"


def rung_estimate(rung: str, answers: Answers) -> Estimate:
    """Return a rung's score. That of `site` speaks of other sites, so its interval is over the sites."""
    if rung == SITE and answers.site is not None:
        # Over so few sites the interval is wide enough without the factor for cross-validation.
        answers = replace(answers, group=codes(answers.site), is_cross_validated=False)
    metric = _tested(answers)
    return Estimate(value=metric.values[0], interval=Jackknife(answers).interval(metric))


def _tested(answers: Answers) -> Replicates:
    return measure(answers, of_part=True)["balanced_accuracy" if answers.kind.has_classes else answers.kind.headline]


def site_scores(answers: Answers, scored: Sequence[Result]) -> dict[str, SiteScore]:
    sites = np.array([result.site or "" for result in scored])
    parts = {str(site): answers.select(np.flatnonzero(sites == site)) for site in np.unique(sites) if site}
    return {
        site: SiteScore(
            score=None if np.isnan(score := _tested(part).values[0]) else score,
            rows=part.rows,
            classes=len(np.unique(part.target)) if part.kind.has_classes else None,
        )
        for site, part in parts.items()
    }
