"""Making a run's requests, a bounded number at a time. Each reply is recorded before anything else is done with it."""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from typing import Never

from tqdm import tqdm

from data_contracts.errors import MediaError, OpenFarmError
from data_contracts.support.console import say
from evals.models.chat.client import ChatClient, RequestError, RetryPolicy
from evals.models.chat.endpoints import is_local, open_endpoint
from evals.runs.results import ModelInfo, Result, RunSettings, Usage
from evals.runs.rollouts import Rollout
from evals.tasks.rewards import Reply, Score

MAX_FAILURES_IN_A_ROW = 50
"""Beyond this the server is taken to be down, rather than every other row retried in turn."""


class ChatModel:
    def __init__(
        self, settings: RunSettings, key_variable: str | None, concurrency: int, retry_policy: RetryPolicy
    ) -> None:
        self._settings, self._key_variable = settings, key_variable
        self._concurrency, self._retry_policy = concurrency, retry_policy
        self.info = ModelInfo(kind="chat")
        self.default_arguments: Mapping[str, object] = {}

    def prepare(self, rollouts: Sequence[Rollout]) -> None:
        url, task = str(self._settings.base_url), rollouts[0].task  # an environment's tasks share judge and restriction
        if task.restriction and not is_local(url):
            raise OpenFarmError(f"{url} is not on this machine. {task.restriction}")
        self._model = open_endpoint(url, self._key_variable), self._settings.model
        judge = task.judge
        self._judge = (
            (open_endpoint(judge.base_url, judge.key_variable), judge.model) if judge and judge.model else None
        )

    def answer(self, rollouts: Sequence[Rollout], record: Callable[[Result], None]) -> None:
        asking = self._ask_all(rollouts, record)
        if not _in_event_loop():
            return asyncio.run(asking)
        # A notebook's thread runs a loop already.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, asking).result()

    async def _ask_all(self, rollouts: Sequence[Rollout], record: Callable[[Result], None]) -> None:
        async with AsyncExitStack() as stack:
            model = judge = ChatClient(*self._model, self._retry_policy)
            stack.push_async_callback(model.close)
            if self._judge:
                judge = ChatClient(*self._judge, self._retry_policy)
                stack.push_async_callback(judge.close)
            progress = stack.enter_context(tqdm(total=len(rollouts), unit="reply", disable=None))
            await _Asker(self._settings, model, judge, record, progress).run(rollouts, self._concurrency)


def _in_event_loop() -> bool:
    try:
        return bool(asyncio.get_running_loop())
    except RuntimeError:
        return False


class _Asker:
    def __init__(
        self,
        settings: RunSettings,
        model: ChatClient,
        judge: ChatClient,
        record: Callable[[Result], None],
        progress: "tqdm[Never]",
    ) -> None:
        self._settings, self._model, self._judge = settings, model, judge
        self._record, self._progress = record, progress
        self._tokens_in = self._tokens_out = self._failed = self._failed_in_a_row = self._done = self._total = 0
        self._stop: str | None = None

    async def run(self, rollouts: Sequence[Rollout], concurrency: int) -> None:
        self._total = len(rollouts)
        # The first goes alone, so that a wrong key, model or modality costs one request.
        await self._work(iter(rollouts[:1]))
        waiting = iter(rollouts[1:])
        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(min(concurrency, len(rollouts))):
                    group.create_task(self._work(waiting))
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        if self._stop:
            raise OpenFarmError(self._stop)

    async def _work(self, waiting: Iterator[Rollout]) -> None:
        # After a fatal error the requests in flight are let finish, as they are paid for.
        while not self._stop and (rollout := next(waiting, None)):
            result = await self._do(rollout)
            self._record(result)
            self._count(result)

    async def _do(self, rollout: Rollout) -> Result:
        if rollout.has_reply and rollout.earlier:
            reply, usage = Reply(rollout.earlier.completion or "", rollout.earlier.reasoning), rollout.earlier.usage
        else:
            try:
                reply, usage = await self._model.ask(
                    rollout.task.messages(rollout.example),
                    max_tokens=self._settings.max_tokens,
                    temperature=self._settings.temperature,
                )
            except MediaError as error:
                return rollout.result(
                    status="error", error=f"The media of row {rollout.example.id} is unusable: {error}"
                )
            except RequestError as error:
                self._stop_if_fatal(error, "Check -m, -b and -k, and that the model takes this kind of input.")
                return rollout.result(status="error", error=str(error))
            self._spend(usage)
        score = rollout.task.score(rollout.example, reply)
        result = rollout.answered(reply, usage, score)
        if result.scored:
            return result
        self._record(result)
        return await self._judged(rollout, reply, usage, score)

    async def _judged(self, rollout: Rollout, reply: Reply, usage: Usage, score: Score) -> Result:
        try:
            verdict, judge_usage = await self._judge.ask([{"role": "user", "content": score.judge_prompt}])
        except RequestError as error:
            self._stop_if_fatal(error, "That is the judge. Check judge_model, judge_base_url and judge_api_key_var.")
            return rollout.answered(reply, usage, score, error=f"The judge failed: {error}")
        self._spend(judge_usage)
        final = rollout.task.judged(score, verdict)
        error_text = None if final else f"The judge's verdict cannot be read. It ends: {verdict.text[-80:]!r}"
        return rollout.answered(
            reply, usage, final or score, verdict=verdict.text, judge_usage=judge_usage, error=error_text
        )

    def _stop_if_fatal(self, error: RequestError, advice: str) -> None:
        if error.fatal and not self._stop:
            self._stop = f"{error}\n{advice}"

    def _spend(self, usage: Usage) -> None:
        self._tokens_in += usage.prompt_tokens
        self._tokens_out += usage.completion_tokens

    def _count(self, result: Result) -> None:
        self._failed += not result.scored
        self._failed_in_a_row = 0 if result.scored else self._failed_in_a_row + 1
        if self._failed_in_a_row >= MAX_FAILURES_IN_A_ROW and not self._stop:
            self._stop = f"Stopped after {MAX_FAILURES_IN_A_ROW} failures in a row. The last: {result.error}"
        self._done += 1
        state = f"{self._failed:,} failed, tokens {self._tokens_in:,} in and {self._tokens_out:,} out"
        self._progress.set_postfix_str(state, refresh=False)
        self._progress.update()
        # With no terminal there is no bar, and a log gets a line for each tenth of the run.
        if self._progress.disable and self._done * 10 // self._total > (self._done - 1) * 10 // self._total:
            say(f"{self._done:,} of {self._total:,} done, {state}")
