"""Writes the prompts of each environment, and marks the replies to them."""

from collections.abc import Callable
from typing import Any

from evals.chat.tasks.base import ChatTask
from evals.chat.tasks.dog import DogChat
from evals.chat.tasks.horse import HorseChat
from evals.chat.tasks.labelling import LabellingChat
from evals.chat.tasks.medsts import MedStsChat
from evals.chat.tasks.simpleqa import SimpleQaChat
from evals.environments.dog import DogTask
from evals.environments.horse import HorseTask
from evals.environments.medsts import MedStsTask
from evals.environments.simpleqa import SimpleQaTask
from evals.tasks.labelling import LabellingTask
from evals.tasks.task import Task

CHAT_TASKS: dict[type[Task], Callable[[Any], ChatTask]] = {
    LabellingTask: LabellingChat,
    DogTask: DogChat,
    HorseTask: HorseChat,
    MedStsTask: MedStsChat,
    SimpleQaTask: SimpleQaChat,
}


def chat_task(task: Task) -> ChatTask:
    return CHAT_TASKS[type(task)](task)
