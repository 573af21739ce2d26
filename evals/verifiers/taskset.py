"""Gives `verifiers` 0.4 a `Taskset` whose config holds the environment's arguments, as `--env.taskset.args`."""

import json
from collections.abc import Iterator
from functools import cache, partial
from typing import Any, Literal

import verifiers.v1 as vf
from pydantic import Field, field_validator
from verifiers.v1.configs.client import resolve_api_key

from data_contracts.errors import OpenFarmError, UsageError
from evals.chat.endpoints import Endpoint
from evals.chat.replies import Reply, reply_of, unfinished_message
from evals.chat.tasks import chat_task
from evals.tasks.sampling import interleave_rows
from evals.tasks.task import Task
from evals.verifiers.shared import ask_at, final_mark, info_of, open_tasks, require_allowed


class RowData(vf.TaskData):  # type: ignore[misc]
    environment: str
    args_json: str
    answer: str
    info: dict[str, Any]


class RowTask(vf.Task[RowData]):  # type: ignore[misc]
    @property
    def _task(self) -> Task:
        return _tasks(self.data.environment, self.data.args_json)[self.data.info["task_name"]]

    async def setup(self, trace: Any, runtime: Any) -> None:
        require_allowed(self._task, trace.agent.config.client.base_url)

    @vf.reward  # type: ignore[untyped-decorator]
    async def reward(self, trace: Any) -> float:
        answered = [call for call in trace.calls if call.error is None]
        # `verifiers` turns any reason but its three into None, and takes a stream that gives none to have stopped.
        if answered and (reason := answered[-1].finish_reason) not in ("stop", "length"):
            raise OpenFarmError(unfinished_message(reason or "content_filter or the like"))
        reply = reply_of(trace.assistant_messages, trace.is_truncated)
        ask_self = partial(_ask_self, trace.agent.config)
        mark, failure = await final_mark(self._task, self.data.answer, self.data.info, reply, ask_self)
        if failure:
            raise failure  # the trace then has an error and no reward
        trace.record_metrics(mark.reward_parts)
        return self._task.reward(mark.reward_parts)


class Config(vf.TasksetConfig):  # type: ignore[misc]
    args: dict[str, Any] = Field(default_factory=dict, description="The environment's arguments, as a JSON object")
    split: Literal["eval", "train"] = Field(default="eval", description="The evaluation rows or the training rows")

    @field_validator("args", mode="before")
    @classmethod
    def _from_json(cls, args: object) -> object:
        return json.loads(args) if isinstance(args, str) else args


def define_taskset(environment: str) -> type:
    class Taskset(vf.Taskset[RowTask, Config]):  # type: ignore[misc]
        def load(self) -> Iterator[RowTask]:
            return _rows(environment, self.config)

    return Taskset


def _rows(environment: str, config: Config) -> Iterator[RowTask]:
    args_json = json.dumps(config.args, sort_keys=True)
    tasks = _tasks(environment, args_json).values()
    if any(task.shows_sound for task in tasks):
        raise UsageError(
            'verifiers 0.4 drops audio from a prompt, so it cannot run the modalities "audio" and "multimodal". '
            'Use "vision" or "text", verifiers 0.3, or python -m evals.run.'
        )
    training = config.split == "train"
    if training and not any(task.has_training_rows for task in tasks):
        raise UsageError(f"{environment} has no training rows with these arguments.")
    for task, example in interleave_rows(tasks, training=training):
        *system, user = chat_task(task).messages(example)
        data = RowData(
            id=f"{task.info.name}/{example.id}",
            system_prompt=system[0]["content"] if system else None,
            prompt=[user],
            environment=environment,
            args_json=args_json,
            answer=example.target,
            info=info_of(task, example),
        )
        yield RowTask(data, config.task)


@cache
def _tasks(environment: str, args_json: str) -> dict[str, Task]:
    return {task.info.name: task for task in open_tasks(environment, json.loads(args_json))}


async def _ask_self(agent: Any, prompt: str) -> Reply:
    return await ask_at(Endpoint(agent.client.base_url, resolve_api_key(agent.client)), agent.model, prompt)
