"""The baselines' and controls' answers for a run's rows. The run keeps them, to be reported without its data."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from data_contracts.errors import OpenFarmError
from data_contracts.support.console import say
from data_contracts.support.stored import Frozen, from_json
from evals.models.folds import GROUP, can_learn
from evals.runs.results import Result, RunPlan
from evals.scores.constant import RewardTable, reward_table
from evals.tasks.task import Task

BASELINES_FILE = "baselines.json"

Labels = dict[str, str]
"""By row id."""


class BaselineAnswers(Frozen):
    format_version: int = 1
    tasks: dict[str, dict[str, Labels]] = Field(default={}, description="By task, then by baseline")
    rewards: dict[str, RewardTable] = Field(default={}, description="Of the tasks that give part marks")

    def cover(self, results: Sequence[Result]) -> bool:
        return all(
            result.task in self.tasks and all(result.id in labels for labels in self.tasks[result.task].values())
            for result in results
            if result.scored
        )


def read_answers(path: Path) -> BaselineAnswers:
    return from_json(BaselineAnswers, path.read_bytes(), path, "Delete it, and the baselines are fitted again.")


def fit_baselines(plan: RunPlan, results: Sequence[Result], tasks: Sequence[Task]) -> BaselineAnswers:
    answers: dict[str, dict[str, Labels]] = {}
    for task in tasks:
        if not (ids := sorted({result.id for result in results if result.scored and result.task == task.info.name})):
            continue
        try:
            answers[task.info.name] = _fit(task, ids, plan)
        except OpenFarmError as error:
            # The model's replies are paid for, so they are reported whatever becomes of the baselines.
            say(f"warning: the baselines of {task.info.name} could not be fitted: {error}")
    rewards = {task.info.name: table for task in tasks if (table := reward_table(task))}
    return BaselineAnswers(tasks=answers, rewards=rewards)


def _fit(task: Task, ids: Sequence[str], plan: RunPlan) -> dict[str, Labels]:
    if not can_learn(task):
        return {}
    from evals.models.baselines.model import baseline_predictions

    if not {example.id for example in task.uncapped_examples()}.issuperset(ids):
        raise OpenFarmError("the results name rows that the dataset does not have")
    answers = {}
    for name in ("features", *_controls_of(task)):
        labels = baseline_predictions(name, task, plan.settings.env_args)[GROUP]
        answers[name] = {row_id: labels[row_id] for row_id in ids}
    return answers


def _controls_of(task: Task) -> list[str]:
    """Those that have something to go on: a table has no recording conditions, and a picture no background."""
    applies = {"conditions": task.medium != "table", "background": task.medium == "audio", "site": task.info.site_unit}
    return [name for name, does in applies.items() if does]
