"""The fitted baselines' answers for a run's rows. The run keeps them, so it can be reported without its data."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import Field

from data_contracts.errors import OpenFarmError
from data_contracts.support import settings
from data_contracts.support.console import say
from data_contracts.support.files import sha256, write_atomically
from data_contracts.support.stored import Frozen, from_json, to_json
from evals.models.baselines import fitting
from evals.models.baselines.features import condition_features
from evals.runs.results import Result, RunPlan
from evals.scores.constant import RewardTable, reward_table
from evals.tasks.task import Task

BASELINES_FILE = "baselines.json"
# Raise it with any change to what a baseline answers, so that cached answers are not used.
_RECIPE_VERSION = 1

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
    """Fit the baselines, unless an earlier run on the same rows and inputs has, as when only the model differs."""
    scored = [result for result in results if result.scored]
    cached = settings.home() / "cache" / "baselines" / f"{_key(plan, scored)}.json"
    with suppress(OSError, OpenFarmError):
        return read_answers(cached)
    answers: dict[str, dict[str, Labels]] = {}
    failed = False
    for task in tasks:
        if not (own := [result for result in scored if result.task == task.info.name]):
            continue
        try:
            answers[task.info.name] = _fit(task, own, plan.settings.model)
        except OpenFarmError as error:
            # The model's replies are paid for, so they are reported whatever becomes of the baselines.
            say(f"warning: the baselines of {task.info.name} could not be fitted: {error}")
            failed = True
    rewards = {task.info.name: table for task in tasks if (table := reward_table(task))}
    document = BaselineAnswers(tasks=answers, rewards=rewards)
    if not failed and any(answers.values()):
        with suppress(OSError):
            write_atomically(cached, to_json(document), durable=False)
    return document


def _fit(task: Task, scored: Sequence[Result], model: str) -> dict[str, Labels]:
    if not fitting.can_learn(task):
        return {}
    ids = {result.id for result in scored}
    examples = [example for example in task.examples() if example.id in ids]
    if len(examples) < len(ids):
        raise OpenFarmError("the results name rows that the dataset does not have")

    def answer(baseline: fitting.Baseline) -> Labels:
        labels = fitting.fit_and_predict(baseline, task, examples)
        return {example.id: label for example, label in zip(examples, labels, strict=True)}

    if model == "baseline/features":
        answers = {"features": {result.id: result.prediction for result in scored if result.prediction}}
    else:
        say(f"Fitting the baselines of {task.info.name}")
        answers = {"features": answer(fitting.FEATURES)}
    if condition_features(task, examples[0]).numbers:
        answers["conditions"] = answer(fitting.CONDITIONS)
    return answers


def _key(plan: RunPlan, scored: Sequence[Result]) -> str:
    data = plan.model_dump(mode="json", include={"package_version", "prompts_sha256", "tasks"})
    rows = sorted({(result.task, result.id) for result in scored})
    return sha256(json.dumps([_RECIPE_VERSION, data, plan.settings.env_args, rows], sort_keys=True))
