"""What giving one answer to every row scores, and what a bare answer earns where there are part marks."""

from dataclasses import replace

import numpy as np

from evals.scores.answers import Answers, Ints
from evals.tasks.rewards import ScoredTask
from evals.tasks.task import Task, TaskInfo

RewardTable = list[list[float]]
"""By the position of the true label, then of the answer."""

_FULL_THINKING = {"thinking_reward": 1.0}


def constant_answers(info: TaskInfo, model: Answers) -> dict[str, Ints]:
    """`constant` is the commonest label of these very rows, so no single answer has a higher accuracy."""
    if info.kind == "graded":
        return {}
    choices = {"constant": int(np.bincount(model.target, model.weight).round(6).argmax())}
    if info.kind == "similarity":
        choices["always_c"] = info.labels.index("C")
    return {name: np.full_like(model.target, choice) for name, choice in choices.items()}


def reward_table(task: Task) -> RewardTable | None:
    """MedSTS pays for near misses and for the length of the thinking, which costs a baseline nothing to fill."""
    if task.info.kind != "similarity" or not isinstance(task, ScoredTask):
        return None
    examples = [replace(task.examples()[0], target=label) for label in task.info.labels]
    scores = [[task.score_label(example, label) for label in task.info.labels] for example in examples]
    return [[task.reward(replace(score, metrics=score.metrics | _FULL_THINKING)) for score in row] for row in scores]
