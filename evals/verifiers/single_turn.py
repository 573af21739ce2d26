"""Gives `verifiers` 0.2 and 0.3 a `SingleTurnEnv` for one task, and an `EnvGroup` for several."""

from collections.abc import Awaitable, Callable, Sequence
from copy import copy
from functools import partial
from typing import Any

import verifiers as vf
from verifiers.envs.env_group import EnvGroupRubric
from verifiers.utils.message_utils import normalize_messages

from evals.chat.replies import Reply, reply_of, standard_finish_reason, unfinished_message
from evals.chat.tasks import chat_task
from evals.chat.tasks.base import Mark
from evals.tasks.sampling import interleave_rows
from evals.tasks.task import Task
from evals.verifiers.rows import as_sent, build_dataset
from evals.verifiers.shared import final_mark, open_tasks, require_allowed

State = dict[str, Any]

JUDGE_ERROR_METRIC = "judge_error"
_MARK_KEY = "openfarm_score"


class JudgeFailed(vf.Error):  # type: ignore[misc]
    """Marks a rollout whose reward lacks the judge's share, so that a trainer can leave it out."""


class UnfinishedReply(vf.ModelError):  # type: ignore[misc]
    """Marks a rollout whose reply the server ended, as by a content filter. Saved runs know it by this name."""


def build_environment(environment: str, env_args: dict[str, Any]) -> Any:
    tasks = open_tasks(environment, env_args)
    return _TaskEnv(tasks[0]) if len(tasks) == 1 else _TaskGroup(tasks)


class _ExplainsNoTraining:
    """Explains a missing training set when it is asked for. A trainer's `EnvGroup` builds it even to evaluate."""

    def get_dataset(self, *args: Any, **kwargs: Any) -> Any:
        if self.build_dataset() is None:  # type: ignore[attr-defined]
            raise ValueError(
                'dataset is not set: there are no training rows where test_split is "all", which scores them too, '
                'where train_split is null, or in simpleqa. To train, use "test_split": "validation".'
            )
        return super().get_dataset(*args, **kwargs)  # type: ignore[misc]


class _TaskEnv(_ExplainsNoTraining, vf.SingleTurnEnv):  # type: ignore[misc]
    def __init__(self, task: Task) -> None:
        self._task = task
        weights = {**task.reward_weights, **({JUDGE_ERROR_METRIC: 0.0} if chat_task(task).judge else {})}
        rubric = vf.Rubric([_reward_function(task, name) for name in weights], list(weights.values()))
        super().__init__(rubric=rubric, **_datasets([task]))

    async def setup_state(self, state: State) -> State:
        url = getattr(state["client"].client, "base_url", None)
        require_allowed(self._task, url and str(url))
        messages = [message.model_dump(include={"role", "content"}) for message in state["prompt"]]
        state["prompt"] = normalize_messages([as_sent(message) for message in messages])
        return state

    async def get_model_response(self, state: State, prompt: Any, client: Any = None, *args: Any, **kwargs: Any) -> Any:
        return await super().get_model_response(state, prompt, _strict(client or state["client"]), *args, **kwargs)


class _TaskGroup(_ExplainsNoTraining, vf.EnvGroup):  # type: ignore[misc]
    def __init__(self, tasks: Sequence[Task]) -> None:
        # Not EnvGroup's own constructor. It encodes all training media at once, even to evaluate, and joins the rows
        # task after task, so that `-n` never reaches the later tasks.
        self.env_map = {task.info.name: _TaskEnv(task) for task in tasks}
        self.envs, self.env_names = list(self.env_map.values()), list(self.env_map)
        vf.Environment.__init__(self, rubric=EnvGroupRubric(self.env_map), **_datasets(tasks))

    def _format_dataset(self, dataset: Any, *_args: Any, **_kwargs: Any) -> Any:
        """Overrides a private method, which would copy every prompt to number rows that are numbered already."""
        return dataset


def _datasets(tasks: Sequence[Task]) -> dict[str, Any]:

    def build(training: bool) -> Any:
        return build_dataset(list(interleave_rows(tasks, training=training)))

    trains = any(task.has_training_rows for task in tasks)
    return {"dataset": partial(build, True) if trains else None, "eval_dataset": partial(build, False)}


def _reward_function(task: Task, name: str) -> Callable[..., Awaitable[float]]:
    async def reward(completion: Any, answer: str, info: State | None = None, state: State | None = None) -> float:
        mark = await _mark_once(task, completion, answer, info or {}, {} if state is None else state)
        return float(mark.status == "judge_error") if name == JUDGE_ERROR_METRIC else mark.reward_parts[name]

    reward.__name__ = name
    return reward


async def _mark_once(task: Task, completion: Any, answer: str, info: State, state: State) -> Mark:
    """Mark a reply only once, so that all the reward functions of a rollout share one call to the judge."""
    reply = reply_of(completion, bool(state.get("is_truncated")))
    marked_reply, mark = state.get(_MARK_KEY, (None, None))
    if isinstance(mark, Mark) and marked_reply == reply:
        return mark
    mark, failure = await final_mark(task, answer, info, reply, partial(_ask_self, state))
    state[_MARK_KEY] = reply, mark
    if failure:
        state["error"] = JudgeFailed(str(failure))
    return mark


def _strict(client: Any) -> Any:
    """Return a copy of the client that checks the server's finish reason, of which `verifiers` keeps only three."""
    if not isinstance(client, vf.OpenAIChatCompletionsClient):
        return client

    async def raise_from_native_response(response: Any) -> None:
        for choice in getattr(response, "choices", None) or ():
            choice.finish_reason = standard_finish_reason(choice.finish_reason)
            if choice.finish_reason not in ("stop", "length"):
                raise UnfinishedReply(unfinished_message(choice.finish_reason))
        await client.raise_from_native_response(response)

    strict = copy(client)
    strict.raise_from_native_response = raise_from_native_response
    return strict


async def _ask_self(state: State, prompt: str) -> Reply:
    messages = normalize_messages([{"role": "user", "content": prompt}])
    response = await _strict(state["client"]).get_response(prompt=messages, model=state["model"], sampling_args={})
    return reply_of([response.message], bool(response.message.is_truncated))
