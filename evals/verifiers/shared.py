"""What both generations of `verifiers` need: a row's `info`, and a reply's final score."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from typing import Any

from data_contracts.contract import Value
from data_contracts.errors import OpenFarmError
from data_contracts.support.console import say
from evals.environments import load_tasks
from evals.models.chat.client import ChatClient, RetryPolicy
from evals.models.chat.endpoints import Endpoint, is_local, open_endpoint
from evals.tasks.rewards import Reply, Score, ScoredTask
from evals.tasks.task import Example

AskJudge = Callable[[str], Awaitable[Reply]]

# `verifiers` acts on these keys of `info`, and a user's dataset may have columns of these names.
_RESERVED = ("task", "tool_defs", "oai_tools")


class JudgeError(OpenFarmError):
    """The judge could not be asked, or gave no readable verdict."""


def open_tasks(environment: str, env_args: Mapping[str, Any]) -> list[ScoredTask]:
    """The tasks, with their data named on stderr. A judge without its key is refused now, not after the first reply."""
    tasks = load_tasks(environment, env_args)
    if (judge := tasks[0].judge) and judge.model:
        open_endpoint(judge.base_url, judge.key_variable)
    for dataset in dict.fromkeys(task.info.dataset for task in tasks):
        say("\nwarning: ".join([f"Reading {dataset.id}@{dataset.revision}", *dataset.warnings]))
    return tasks


def info_of(task: ScoredTask, example: Example) -> dict[str, Value]:
    """Enough to score a reply, and to find the row again."""
    return {
        **{name: value for name, value in example.info.items() if name not in _RESERVED},
        **task.extra_info(example),
        "id": example.id,
        "group_id": example.group_id,
        "task_name": task.info.name,
        "env_id": task.info.name,  # an EnvGroup routes a row by this
        "target_label": example.target,
        "dataset_id": task.info.dataset.id,
        "dataset_revision": task.info.dataset.revision,
    }


def require_allowed(task: ScoredTask, url: str | None) -> None:
    if task.restriction and not (url and is_local(url)):
        raise OpenFarmError(f"{url or 'The model'} is not known to be on this machine. {task.restriction}")


async def ask_at(endpoint: Endpoint, model: str, prompt: str) -> Reply:
    # A client for each call, as a trainer may score from more than one event loop.
    client = ChatClient(endpoint, model, RetryPolicy())
    try:
        return (await client.ask_for_verdict(prompt)).reply
    finally:
        await client.close()


async def final_score(
    task: ScoredTask, answer: str, info: Mapping[str, Value], reply: Reply, ask_self: AskJudge
) -> tuple[Score, JudgeError | None]:
    """If the judge fails, the score is the one without it, and has the status `judge_error`."""
    score = task.score(Example(str(info.get("id")), str(info.get("group_id")), answer, dict(info)), reply)
    if not (score.judge_prompt and (judge := task.judge)):
        return score, None
    try:
        if judge.model:
            verdict = await ask_at(open_endpoint(judge.base_url, judge.key_variable), judge.model, score.judge_prompt)
        else:
            verdict = await ask_self(score.judge_prompt)
    except Exception as error:  # a trainer's own client may raise anything, and verifiers would turn that into a 0
        failure = JudgeError(f"The judge failed: {str(error) or repr(error.__cause__ or error)}")
    else:
        if final := task.judged(score, verdict):
            return final, None
        failure = JudgeError(f"The judge's verdict cannot be read: {verdict.text[:200]!r}")
    return replace(score, status="judge_error", prediction=None), failure
