"""Gets the baselines' and controls' answers for a run's rows. The run keeps them, to be reported without its data."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import Field

from data_contracts.errors import OpenFarmError
from data_contracts.support.console import say
from data_contracts.support.stored import Frozen
from evals.environments.medsts import MedStsTask
from evals.models.baselines.model import CONTROLS, BaselineModel
from evals.runs.results import Result, RunPlan
from evals.tasks.task import Task
from evals.validation.cross_validation import predict_held_out
from evals.validation.folds import GROUP, can_learn

BASELINES_FILE = "baselines.json"

Labels = dict[str, str]
RewardTable = list[list[float]]
"""A table gives the reward of each answer, by the position of the true label and then of the answer."""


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
    rewards = {task.info.name: _reward_table(task) for task in tasks if isinstance(task, MedStsTask)}
    return BaselineAnswers(tasks=answers, rewards=rewards)


def _fit(task: Task, ids: Sequence[str], plan: RunPlan) -> dict[str, Labels]:
    if not can_learn(task):
        return {}
    if not {example.id for example in task.uncapped_examples()}.issuperset(ids):
        raise OpenFarmError("the results name rows that the dataset does not have")
    answers = {}
    for name in ("features", *(name for name, control in CONTROLS.items() if control.applies(task))):
        model = BaselineModel(name, plan.settings.env_args)
        labels = predict_held_out(model, task, task.uncapped_examples(), ladder=False)[GROUP]
        answers[name] = {row_id: labels[row_id] for row_id in ids}
    return answers


def _reward_table(task: MedStsTask) -> RewardTable:
    examples = [replace(task.examples()[0], target=label) for label in task.info.labels]
    return [[task.reward_with_thinking(example, label) for label in task.info.labels] for example in examples]
