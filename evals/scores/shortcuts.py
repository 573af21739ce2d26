"""Decides whether a control, which sees how a row was recorded but not the animal, explains a model's score."""

from collections.abc import Mapping

from evals.models.baselines.model import CONTROLS
from evals.scores.intervals import Estimate
from evals.scores.summary import TaskSummary

_NEGLIGIBLE = 1e-9


def is_above_chance(score: Estimate | None, chance: float | None) -> bool:
    """Return whether a score's whole interval lies above chance."""
    return bool(score and score.interval and chance is not None and score.interval[0] > chance + _NEGLIGIBLE)


def find_shortcuts(model: Estimate, controls: Mapping[str, Estimate], chance: float) -> tuple[str, ...]:
    """Return the controls that score as well as a model above chance, or clearly beat chance by half its margin."""
    if not is_above_chance(model, chance):
        return ()
    halfway = (chance + model.value) / 2
    return tuple(
        name
        for name, control in controls.items()
        if control.value >= model.value - _NEGLIGIBLE or (is_above_chance(control, chance) and control.value >= halfway)
    )


def control_scores(task: TaskSummary) -> dict[str, Estimate]:
    """Return the balanced accuracy of each control. The site comes first, as it is the plainest cause."""
    names = sorted((name for name in CONTROLS if name in task.baselines), key=lambda name: name != "site")
    return {name: score for name in names if (score := task.baselines[name].estimate("balanced_accuracy"))}
