"""What giving one answer to every row scores. These need no data but the true labels."""

from dataclasses import replace

import numpy as np

from evals.statistics.answers import Answers
from evals.task import TaskInfo


def constant_answers(info: TaskInfo, model: Answers) -> dict[str, Answers]:
    """`constant` is the commonest label of these very rows, so no single answer has a higher accuracy."""
    if info.kind == "graded":
        return {}
    choices = {"constant": int(np.bincount(model.target, model.weight).round(6).argmax())}
    if info.kind == "similarity":
        choices["always_c"] = info.labels.index("C")
    return {
        name: replace(model, prediction=np.full_like(model.target, choice), reward=None)
        for name, choice in choices.items()
    }
