"""Decides whether a control, which sees how a row was recorded but not the animal, explains a model's score."""

from collections.abc import Mapping

from evals.models.baselines.model import CONTROLS
from evals.scores.chance import interval_is_above, is_above_chance
from evals.scores.intervals import Estimate
from evals.scores.summary import TaskSummary

_NEGLIGIBLE = 1e-9


def shortcuts_of(task: TaskSummary) -> tuple[str, ...]:
    """Return the controls that explain the score. A model that is not above chance has nothing to explain."""
    if task.tested_score is None or task.chance is None or not is_above_chance(task):
        return ()
    return find_shortcuts(task.tested_score.value, control_scores(task), task.chance)


def find_shortcuts(score: float, controls: Mapping[str, Estimate], chance: float) -> tuple[str, ...]:
    """Return the controls that score as well as the model, or clearly beat chance by half its margin."""
    halfway = (chance + score) / 2
    return tuple(
        name
        for name, control in controls.items()
        if control.value >= score - _NEGLIGIBLE or (interval_is_above(control, chance) and control.value >= halfway)
    )


def control_scores(task: TaskSummary) -> dict[str, Estimate]:
    """Return the score of each control. The site comes first, as it is the plainest cause."""
    names = sorted((name for name in CONTROLS if name in task.baselines), key=lambda name: name != "site")
    return {name: score for name in names if (score := task.baselines[name].estimate(task.tested_metric))}
