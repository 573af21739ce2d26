"""Gets a run's results from a chat endpoint."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack

from tqdm import tqdm

from data_contracts.errors import OpenFarmError, UsageError
from data_contracts.support.console import say
from evals.chat.asking import Asker
from evals.chat.client import ChatClient, RetryPolicy
from evals.chat.endpoints import is_local, open_endpoint
from evals.chat.tasks import chat_task
from evals.runs.results import ModelInfo, Result, RunSettings
from evals.runs.rollouts import Rollout


class ChatModel:
    def __init__(
        self,
        settings: RunSettings,
        key_variable: str | None,
        concurrency: int,
        retry_policy: RetryPolicy,
        earlier: ModelInfo | None = None,
    ) -> None:
        self._settings, self._key_variable = settings, key_variable
        self._concurrency, self._retry_policy = concurrency, retry_policy
        # What was found about earlier replies holds for as long as the run keeps them.
        self.info = earlier or ModelInfo(kind="chat")
        self.default_arguments: Mapping[str, object] = {}

    def prepare(self, rollouts: Sequence[Rollout]) -> None:
        url, chat = str(self._settings.base_url), chat_task(rollouts[0].task)  # All tasks share one judge.
        if chat.restriction and not is_local(url):
            raise OpenFarmError(f"{url} is not on this machine. {chat.restriction}")
        if self._settings.constrain and not chat.reply_schema:
            raise UsageError(f"{chat.task.info.name} has no labels to hold a reply to. Leave --constrain out.")
        judge = chat.judge if chat.judge and chat.judge.model else None
        # Where only the judge is left to ask, the model's key is not needed.
        is_asked = not (judge and all(rollout.has_reply for rollout in rollouts))
        self._endpoints = [(open_endpoint(url, self._key_variable), self._settings.model)] if is_asked else []
        if judge:
            self._endpoints.append((open_endpoint(judge.base_url, judge.key_variable), str(judge.model)))

    def answer(self, rollouts: Sequence[Rollout], record: Callable[[Result], None]) -> None:
        asking = self._ask_all(rollouts, record)
        if not _in_event_loop():
            return asyncio.run(asking)
        # A notebook's thread runs a loop already.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, asking).result()

    async def _ask_all(self, rollouts: Sequence[Rollout], record: Callable[[Result], None]) -> None:
        async with AsyncExitStack() as stack:
            clients = [ChatClient(*endpoint, self._retry_policy) for endpoint in self._endpoints]
            for client in clients:
                stack.push_async_callback(client.close)
            progress = stack.enter_context(tqdm(total=len(rollouts), unit="reply", disable=None))
            asker = Asker(self._settings, clients[0], clients[-1], record, self._warn, progress)
            await asker.run(rollouts, self._concurrency)

    def _warn(self, warning: str) -> None:
        say(f"warning: {warning}")
        if warning not in self.info.warnings:
            self.info = self.info.model_copy(update={"warnings": (*self.info.warnings, warning)})


def _in_event_loop() -> bool:
    try:
        return bool(asyncio.get_running_loop())
    except RuntimeError:
        return False
