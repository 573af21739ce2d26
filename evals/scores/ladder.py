"""Scores each rung of the ladder, and each site when it is held out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evals.runs.results import Result
from evals.scores.answers import Answers, codes, positions
from evals.scores.intervals import Estimate, Jackknife
from evals.scores.metrics import measure
from evals.scores.summary import SiteScore
from evals.tasks.task import TaskInfo
from evals.validation.folds import RUNGS, SITE


def rung_answers(info: TaskInfo, model: Answers, scored: Sequence[Result]) -> dict[str, Answers]:
    return {
        rung: replace(model, prediction=positions(info, [result.ladder[rung] for result in scored]), scores=None)
        for rung in RUNGS
        if all(rung in result.ladder for result in scored)
    }


def rung_estimate(rung: str, answers: Answers) -> Estimate:
    """Return a rung's balanced accuracy. That of `site` speaks of other sites, so its interval is over the sites."""
    if rung == SITE and answers.site is not None:
        answers = replace(answers, group=codes(answers.site))
    metric = measure(answers, of_part=True)["balanced_accuracy"]
    return Estimate(value=metric.values[0], interval=Jackknife(answers).interval(metric))


def site_scores(answers: Answers, scored: Sequence[Result]) -> dict[str, SiteScore]:
    sites = np.array([result.site or "" for result in scored])
    parts = {str(site): answers.select(np.flatnonzero(sites == site)) for site in np.unique(sites) if site}
    return {
        site: SiteScore(
            score=measure(part, of_part=True)["balanced_accuracy"].values[0],
            rows=part.rows,
            classes=len(np.unique(part.target)),
        )
        for site, part in parts.items()
    }
