"""Makes a run's requests, a limited number at a time, and records each reply as soon as it arrives."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Never

from tqdm import tqdm

from data_contracts.errors import MediaError, OpenFarmError
from data_contracts.support.console import say
from evals.chat.client import ChatClient, RequestError
from evals.chat.replies import Message, Reply, unfinished_message
from evals.chat.requests import media_to_check
from evals.chat.responses import Completion, Failure
from evals.chat.results import judged, marked, unscored
from evals.chat.tasks import chat_task
from evals.runs.results import Result, RunSettings, Usage
from evals.runs.rollouts import Rollout

MAX_FAILURES_IN_A_ROW = 50
"""After this many failures we take the server to be down, and stop."""

_ABOUT_THE_MODEL = "Check -m, -b and -k, and that the model takes this kind of input."
_ABOUT_THE_SCHEMA = "If the endpoint has no structured output (a json_schema as response_format), drop --constrain."
_ABOUT_THE_JUDGE = "That is the judge. Check judge_model, judge_base_url and judge_api_key_var."


@dataclass
class Asker:
    settings: RunSettings
    model: ChatClient
    judge: ChatClient
    record: Callable[[Result], None]
    warn: Callable[[str], None]
    progress: "tqdm[Never]"

    def __post_init__(self) -> None:
        self._tokens_in = self._tokens_out = self._failed = self._failed_in_a_row = self._done = self._total = 0
        self._has_checked_media = self._has_kept_schema = False
        self._stop: str | None = None

    async def run(self, rollouts: Sequence[Rollout], concurrency: int) -> None:
        self._total, waiting = len(rollouts), iter(rollouts)
        # Until the model has answered, requests go alone, so that a wrong key, model or modality costs one.
        for rollout in waiting:
            await self._work(iter([rollout]))
            if self._stop or self.model.has_answered or rollout.earlier:
                break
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
            result = rollout.earlier if rollout.earlier and rollout.has_reply else await self._answered(rollout)
            if result.status == "judge_error":
                result = await self._judged(rollout, result)
                self.record(result)
            self._count(result)
            is_new_reply = not rollout.has_reply and result.status not in ("error", "unfinished")
            if is_new_reply and not (self._has_checked_media or self._stop):
                await self._check_media(rollout, result.usage)

    async def _answered(self, rollout: Rollout) -> Result:
        try:
            result = self._result(rollout, await self._ask(rollout))
        except MediaError as error:
            result = rollout.result(status="error", error=f"The media of row {rollout.example.id} is unusable: {error}")
        except RequestError as error:
            # A row that failed in an earlier attempt may be at fault itself, and must not bar the others for ever.
            is_first = not (self.model.has_answered or rollout.earlier or error.failure.is_about_prompt)
            if error.failure.is_fatal or is_first:
                self._stop_with(error, f"{_ABOUT_THE_MODEL} {_ABOUT_THE_SCHEMA * self.settings.constrain}".strip())
            result = rollout.result(status="error", error=str(error))
        self.record(result)
        return result

    async def _ask(self, rollout: Rollout, *, leave_out: str | None = None) -> Completion:
        messages = chat_task(rollout.task).messages(rollout.example)
        completion = await self.model.ask(
            _without_media(messages, leave_out) if leave_out else messages,
            self.settings.sampling,
            chat_task(rollout.task).reply_schema if self.settings.constrain else None,
        )
        self._spend(completion.usage)
        return completion

    def _result(self, rollout: Rollout, completion: Completion) -> Result:
        reply, usage = completion.reply, completion.usage
        if completion.unfinished:
            return unscored(rollout, reply, usage, "unfinished", unfinished_message(completion.unfinished))
        if reply.structured and (schema := chat_task(rollout.task).reply_schema) and not completion.is_refusal:
            if schema.was_ignored(reply.text, truncated=reply.truncated):
                error = self.model.error(Failure(f"ignored --constrain. It replied: {reply.text}"))
                if not (self._has_kept_schema or rollout.earlier):
                    self._stop_with(error, _ABOUT_THE_SCHEMA)
                return unscored(rollout, reply, usage, "error", str(error))
            self._has_kept_schema |= bool(schema.read(reply.text).answers)
        return marked(rollout, reply, usage, chat_task(rollout.task).mark(rollout.example, reply))

    async def _check_media(self, rollout: Rollout, usage: Usage) -> None:
        """Ask again without the media. If that costs as many tokens, the server has dropped it in silence."""
        self._has_checked_media = True
        if not (medium := media_to_check(rollout.task)):
            return
        if not usage.prompt_tokens:
            say(f"The server counts no prompt_tokens, so we cannot check that the model gets the {medium}.")
            return
        try:
            bare = await self._ask(rollout, leave_out=medium)
        except RequestError as error:  # some models refuse a prompt that has no sound
            say(f"We could not check that the model gets the {medium}. Without it, {error}")
            return
        if bare.usage.prompt_tokens == usage.prompt_tokens:
            self.warn(
                f"The server seems to have dropped the media: it counted as many prompt tokens without the {medium} as "
                f"with it. These scores are then those of a model that never got the {medium}."
            )

    async def _judged(self, rollout: Rollout, waiting: Result) -> Result:
        reply = Reply(waiting.completion or "", waiting.reasoning, structured=self.settings.constrain)
        mark = chat_task(rollout.task).mark(rollout.example, reply)
        if not mark.judge_prompt:  # an earlier version read the reply otherwise
            return marked(rollout, reply, waiting.usage, mark)
        try:
            verdict = await self.judge.ask_for_verdict(mark.judge_prompt)
        except RequestError as error:
            # Replies are kept, so a judge that is only busy or down need not stop the model.
            failure = error.failure
            if failure.is_fatal or not (self.judge.has_answered or failure.may_pass or failure.is_about_prompt):
                self._stop_with(error, _ABOUT_THE_JUDGE)
            return unscored(rollout, reply, waiting.usage, "judge_error", f"The judge failed: {error}")
        self._spend(verdict.usage)
        return judged(rollout, reply, waiting.usage, mark, verdict.reply, verdict.usage)

    def _stop_with(self, error: RequestError, advice: str) -> None:
        self._stop = self._stop or f"{error}\n{advice}"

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
        self.progress.set_postfix_str(state, refresh=False)
        self.progress.update()
        # With no terminal there is no bar, and a log gets a line for each tenth of the run.
        if self.progress.disable and self._done * 10 // self._total > (self._done - 1) * 10 // self._total:
            say(f"{self._done:,} of {self._total:,} done, {state}")


def _without_media(messages: Sequence[Message], medium: str) -> list[Message]:
    *system, user = messages
    part_type = "input_audio" if medium == "sound" else "image_url"
    return [*system, user | {"content": [part for part in user["content"] if part["type"] != part_type]}]
