"""Simple models that need no server. They are fitted on a task's training rows, and load their libraries only then."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from data_contracts.errors import UsageError, suggest

if TYPE_CHECKING:
    from evals.tasks.task import Example, Task

BASELINES = ("baseline/majority", "baseline/features")


def predict(model: str, task: "Task", examples: Sequence["Example"]) -> list[str]:
    """A label for each example. Raises OpenFarmError if the task has nothing to learn from."""
    from evals.models.baselines import fitting

    if model not in BASELINES:
        raise UsageError(f"There is no {model}. {suggest(model, BASELINES)}")
    return fitting.fit_and_predict(fitting.MAJORITY if model == BASELINES[0] else fitting.FEATURES, task, examples)
