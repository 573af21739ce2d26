"""Fits the baselines and controls on a run's rows. The run keeps what they give, to be reported without its data."""

import io
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
from pydantic import Field

from data_contracts.errors import OpenFarmError
from data_contracts.support import settings
from data_contracts.support.code_digest import code_digest
from data_contracts.support.console import say
from data_contracts.support.files import write_or_warn
from data_contracts.support.stored import Frozen
from evals.environments.medsts import MedStsTask
from evals.models.baselines.features import FeatureSet
from evals.models.baselines.model import ALL_CONTROLS, CONTROLS, LINEAR_CONTROLS, TRAINING_MEAN, BaselineModel
from evals.runs.results import Result, RunPlan, WhyUntested
from evals.scores.answers import Answers, Floats, Ints, answers_of, scored_results
from evals.scores.beyond_controls import beyond_controls, measured_by_controls
from evals.scores.summary import BeyondControls
from evals.tasks.sampling import storage_order
from evals.tasks.task import Task, TaskInfo
from evals.validation.cross_validation import HeldOut, predict_held_out
from evals.validation.folds import GROUP, can_learn, group_folds

BASELINES_FILE = "baselines.json"

Labels = dict[str, str]
Probabilities = dict[str, list[float]]
RewardTable = list[list[float]]
"""A table gives the reward of each answer, by the position of the true label and then of the answer."""


class BaselineAnswers(Frozen):
    format_version: int = 2
    tasks: dict[str, dict[str, Labels]] = Field(default={}, description="By task, then by baseline and row")
    scores: dict[str, dict[str, Probabilities]] = Field(default={}, description="Likewise, in the order of the labels")
    rewards: dict[str, RewardTable] = Field(default={}, description="Of the tasks that give part marks")
    beyond_controls: dict[str, BeyondControls | WhyUntested] = Field(default={}, description="By task")
    replies: int | None = Field(default=None, description="The run had scored this many when this file was written")

    def cover(self, results: Sequence[Result]) -> bool:
        """Return whether nothing is left to fit, as there is after a kill, or in a file of format 1."""
        scored = [result for result in results if result.scored]
        return self.replies == len(scored) and all(result.task in self.tasks for result in scored)

    def as_answers(self, name: str, info: TaskInfo, scored: Sequence[Result], model: Answers) -> Answers | None:
        """Return a fitted baseline's answers in place of the model's, or None if it lacks any of these rows."""
        labels, scores = self.tasks.get(info.name, {}).get(name, {}), self.scores.get(info.name, {}).get(name)
        if not all(result.id in labels for result in scored):
            return None
        given = model.answering(info, [labels[result.id] for result in scored])
        given = self.giving(given.prediction, info, given)
        probabilities = np.array([scores[result.id] for result in scored]) if scores else None
        return replace(given, scores=probabilities, is_cross_validated=info.uses_folds)

    def giving(self, prediction: Ints, info: TaskInfo, model: Answers) -> Answers:
        """Return the model's rows with these answers, which were not fitted, and the rewards that they would earn."""
        reward = np.array(self.rewards[info.name])[model.target, prediction] if info.name in self.rewards else None
        return replace(model, prediction=prediction, reward=reward, scores=None, is_cross_validated=False)


def fit_baselines(plan: RunPlan, results: Sequence[Result], tasks: Sequence[Task]) -> BaselineAnswers:
    rewards = {task.info.name: _reward_table(task) for task in tasks if isinstance(task, MedStsTask)}
    kept = BaselineAnswers(rewards=rewards, replies=sum(result.scored for result in results))
    for task in tasks:
        name = task.info.name
        if not (scored := scored_results(results, name)):
            continue
        try:
            fits = _fit(task, scored, plan)
            if ALL_CONTROLS in fits:
                kept.beyond_controls[name] = _beyond_controls(
                    task, scored, [fits[key] for key in CONTROLS if key in fits], plan
                )
        except OpenFarmError as error:
            # The model's replies are paid for, so they are reported whatever becomes of the baselines.
            say(f"warning: the baselines of {name} could not be fitted: {error}")
            continue
        kept.tasks[name] = {key: {r.id: fit.labels[GROUP][r.id] for r in scored} for key, fit in fits.items()}
        kept.scores[name] = {key: {r.id: fit.scores[r.id] for r in scored} for key, fit in fits.items() if fit.scores}
    return kept


def _fit(task: Task, scored: Sequence[Result], plan: RunPlan) -> dict[str, HeldOut]:
    if not can_learn(task):
        return {}
    examples = task.uncapped_examples()
    if not {example.id for example in examples}.issuperset(result.id for result in scored):
        raise OpenFarmError("the results name rows that the dataset does not have")
    names = [TRAINING_MEAN] * task.info.label_kind.is_measurement
    names += ("features", *(name for name, control in CONTROLS.items() if control.applies(task)))
    models = {name: BaselineModel(name, plan.settings.env_args) for name in names}
    return {name: predict_held_out(model, task, examples, in_full=False) for name, model in models.items()}


def _beyond_controls(
    task: Task, scored: Sequence[Result], controls: Sequence[HeldOut], plan: RunPlan
) -> BeyondControls | WhyUntested:
    ids = [result.id for result in scored]
    measured = _measured_by_controls(task, plan)[np.searchsorted(sorted(e.id for e in task.uncapped_examples()), ids)]
    fold_of = {example.id: fold for example, fold in group_folds(task).items()} if task.info.uses_folds else {}
    linear = BaselineModel(LINEAR_CONTROLS, plan.settings.env_args)
    fits = [*controls, predict_held_out(linear, task, task.uncapped_examples(), in_full=False)]
    predicted = np.hstack([[fit.scores.get(id) or [float(fit.labels[GROUP][id])] for id in ids] for fit in fits])
    folds = np.array([fold_of.get(id, -1) for id in ids])
    return beyond_controls(answers_of(task.info, scored), measured, predicted, folds)


def _measured_by_controls(task: Task, plan: RunPlan) -> Floats:
    """Return that table for all the rows of the split, in the order of their ids. It is cached, to spare decoding."""
    key = BaselineModel(ALL_CONTROLS, plan.settings.env_args).cache_key(task)
    path = settings.home() / "cache" / "baselines" / f"{key}-{code_digest('evals.scores.beyond_controls')[:8]}.npy"
    with suppress(OSError, ValueError, EOFError):
        return np.asarray(np.load(path))
    examples = sorted(task.uncapped_examples(), key=storage_order)
    conditions, background = (
        [control.extract(task, example) if control.applies(task) else FeatureSet() for example in examples]
        for control in (CONTROLS["conditions"], CONTROLS["background"])
    )
    table = measured_by_controls(conditions, background)[np.argsort([example.id for example in examples])]
    np.save(buffer := io.BytesIO(), table)
    write_or_warn(path, buffer.getvalue(), "the controls' features will be computed again by every run")
    return table


def _reward_table(task: MedStsTask) -> RewardTable:
    examples = [replace(task.examples()[0], target=label) for label in task.info.labels]
    return [[task.reward_with_thinking(example, label) for label in task.info.labels] for example in examples]
