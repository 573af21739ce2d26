"""Gives both generations of `verifiers` a row's `info`, and a reply's final mark."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from typing import Any

from data_contracts.contract import Value
from data_contracts.errors import OpenFarmError
from data_contracts.support.console import say
from evals.chat.client import ChatClient, RetryPolicy
from evals.chat.endpoints import Endpoint, is_local, open_endpoint
from evals.chat.replies import Reply
from evals.chat.tasks import chat_task
from evals.chat.tasks.base import Mark
from evals.environments import load_tasks
from evals.tasks.task import Example, Task

AskJudge = Callable[[str], Awaitable[Reply]]

# `verifiers` acts on these keys of `info`, and a user's dataset may have columns of these names.
_RESERVED = ("task", "tool_defs", "oai_tools")


class JudgeError(OpenFarmError):
    """The judge could not be asked, or gave no readable verdict."""


def open_tasks(environment: str, env_args: Mapping[str, Any]) -> list[Task]:
    """Load the tasks, and name their data on stderr. A judge that lacks its key is refused before any reply."""
    tasks = load_tasks(environment, env_args)
    if (judge := chat_task(tasks[0]).judge) and judge.model:
        open_endpoint(judge.base_url, judge.key_variable)
    for dataset in dict.fromkeys(task.info.dataset for task in tasks):
        say("\nwarning: ".join([f"Reading {dataset.id}@{dataset.revision}", *dataset.warnings]))
    return tasks


def info_of(task: Task, example: Example) -> dict[str, Value]:
    return {
        **{name: value for name, value in example.info.items() if name not in _RESERVED},
        **chat_task(task).extra_info(example),
        "id": example.id,
        "group_id": example.group_id,
        "task_name": task.info.name,
        "env_id": task.info.name,  # an EnvGroup routes a row by this
        "target_label": example.target,
        "dataset_id": task.info.dataset.id,
        "dataset_revision": task.info.dataset.revision,
    }


def require_allowed(task: Task, url: str | None) -> None:
    if (restriction := chat_task(task).restriction) and not (url and is_local(url)):
        raise OpenFarmError(f"{url or 'The model'} is not known to be on this machine. {restriction}")


async def ask_at(endpoint: Endpoint, model: str, prompt: str) -> Reply:
    # A client for each call, as a trainer may score from more than one event loop.
    client = ChatClient(endpoint, model, RetryPolicy())
    try:
        return (await client.ask_for_verdict(prompt)).reply
    finally:
        await client.close()


async def final_mark(
    task: Task, answer: str, info: Mapping[str, Value], reply: Reply, ask_self: AskJudge
) -> tuple[Mark, JudgeError | None]:
    """Mark a reply, asking the judge if there is one. If the judge fails, the status is `judge_error`."""
    chat = chat_task(task)
    mark = chat.mark(Example(str(info.get("id")), str(info.get("group_id")), answer, dict(info)), reply)
    if not (mark.judge_prompt and (judge := chat.judge)):
        return mark, None
    try:
        if judge.model:
            verdict = await ask_at(open_endpoint(judge.base_url, judge.key_variable), judge.model, mark.judge_prompt)
        else:
            verdict = await ask_self(mark.judge_prompt)
    except Exception as error:  # a trainer's own client may raise anything, and verifiers would turn that into a 0
        failure = JudgeError(f"The judge failed: {str(error) or repr(error.__cause__ or error)}")
    else:
        if final := chat.judged(mark, verdict):
            return final, None
        failure = JudgeError(f"The judge's verdict cannot be read: {verdict.text[:200]!r}")
    return replace(mark, status="judge_error", prediction=None), failure
