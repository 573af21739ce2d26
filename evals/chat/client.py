"""Sends chat completions through the official client.

Its retries are turned off, as it sees neither an error that comes with status 200 nor a wait that is in the body.
"""

import asyncio
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import httpx2
import openai

from data_contracts.errors import OpenFarmError
from data_contracts.support.console import say
from evals.chat.endpoints import Endpoint, is_local
from evals.chat.replies import Message, unfinished_message
from evals.chat.reply_schema import ReplySchema
from evals.chat.responses import Completion, Failure, encodable, read_response

MAX_WAIT_SECONDS = 120
_FIRST_BACKOFF_SECONDS, _MAX_BACKOFF_SECONDS = 0.5, 8
# Servers that know only the first name ignore the second in silence, while those that want the second say so.
_CAP_NAMES = ("max_tokens", "max_completion_tokens")
_MESSAGE_LIMIT = 600


class RequestError(OpenFarmError):
    """A request has failed, and will not be tried again."""

    def __init__(self, message: str, failure: Failure) -> None:
        super().__init__(message)
        self.failure = failure


@dataclass(frozen=True)
class RetryPolicy:
    retries: int = 3
    timeout_seconds: float = 600


class ChatClient:
    def __init__(self, endpoint: Endpoint, model: str, retry_policy: RetryPolicy) -> None:
        self.endpoint, self.model, self._retry_policy = endpoint, model, retry_policy
        self.has_answered = False
        self._cap_name, self._takes_max_length = _CAP_NAMES[0], True
        self._headers = {name: value or openai.omit for name, value in endpoint.headers.items()}
        try:
            # A proxy or a redirect would take a prompt to a machine that the user did not name.
            http_client = openai.DefaultAsyncHttpxClient(trust_env=not is_local(endpoint.url), follow_redirects=False)
        except (ImportError, ValueError):  # their words may repeat the proxy's password
            raise OpenFarmError(
                "The proxy in ALL_PROXY, HTTPS_PROXY or HTTP_PROXY cannot be used. Its address must begin with "
                "http://, https://, socks5:// or socks5h://, and SOCKS needs `pip install socksio`."
            ) from None
        self._client = openai.AsyncOpenAI(
            base_url=endpoint.url,
            api_key=endpoint.key or "none",
            max_retries=0,
            timeout=openai.Timeout(None, connect=10),
            http_client=http_client,
        )

    async def close(self) -> None:
        await self._client.close()

    async def ask(
        self, messages: Sequence[Message], sampling: Mapping[str, Any] | None = None, schema: ReplySchema | None = None
    ) -> Completion:
        cap_name, bounded = self._cap_name, self._takes_max_length
        body = {cap_name if name == _CAP_NAMES[0] else name: value for name, value in (sampling or {}).items()}
        body |= {"model": self.model, "messages": messages}
        if schema:
            body["response_format"] = schema.response_format(bounded=bounded)
        outcome = await self._with_retries({name: value for name, value in body.items() if value is not None})
        if isinstance(outcome, Completion):
            self.has_answered = True
            return replace(outcome, reply=replace(outcome.reply, structured=True)) if schema else outcome
        if body.get(_CAP_NAMES[0]) and _refuses(outcome, *_CAP_NAMES):
            if self._cap_name == cap_name:
                self._cap_name = _CAP_NAMES[1]
                say(f"The server refused {cap_name}. Sending the token limit as {self._cap_name}.")
        elif schema and schema.reasons_key and bounded and _refuses(outcome, "maxLength"):
            self._takes_max_length = False
        else:
            raise self.error(outcome)
        return await self.ask(messages, sampling, schema)

    async def ask_for_verdict(self, prompt: str) -> Completion:
        completion = await self.ask([{"role": "user", "content": prompt}])
        if completion.unfinished:
            raise self.error(Failure(f"stopped. {unfinished_message(completion.unfinished)}", is_about_prompt=True))
        return completion

    def error(self, failure: Failure) -> RequestError:
        what = failure.what
        if self.endpoint.key:  # some servers repeat a key that they refuse
            what = what.replace(self.endpoint.key, "[key]")
        what = encodable(" ".join(what.split()))[:_MESSAGE_LIMIT]
        return RequestError(f"{self.model} at {self.endpoint.url} {what}", failure)

    async def _with_retries(self, body: dict[str, Any]) -> Completion | Failure:
        retries_left, backoff = self._retry_policy.retries, _FIRST_BACKOFF_SECONDS
        while isinstance(outcome := await self._post(body), Failure) and outcome.may_pass:
            wait = outcome.wait_seconds
            if wait is not None and wait > MAX_WAIT_SECONDS:
                return replace(outcome, what=f"asks for a wait of {wait:,.0f} s. It {outcome.what}", is_fatal=True)
            if not retries_left:
                break
            # With jitter, so that requests which failed together do not return together.
            await asyncio.sleep(wait or backoff * random.uniform(0.75, 1))
            retries_left, backoff = retries_left - 1, min(2 * backoff, _MAX_BACKOFF_SECONDS)
        return outcome

    async def _post(self, body: dict[str, Any]) -> Completion | Failure:
        try:
            # For the whole reply: a gateway that sends blanks to keep the line open would outlast a limit on each read.
            async with asyncio.timeout(self._retry_policy.timeout_seconds):
                # Not `chat.completions.create`, whose typed request and response cost more than the rest of a call.
                response = await self._client.post(
                    "/chat/completions", cast_to=httpx2.Response, body=body, options={"headers": self._headers}
                )
        except openai.APIStatusError as error:
            response = error.response
        except (TimeoutError, openai.APITimeoutError):
            return Failure("did not answer in time", may_pass=True)
        except openai.APIConnectionError as error:
            cause = error.__cause__ or error
            # A connection that was made and then lost says nothing about the address.
            unreachable = type(cause).__name__ in ("ConnectError", "ProxyError") and not self.has_answered
            what = f"cannot be reached ({str(cause) or type(cause).__name__})"
            return Failure(what, may_pass=True, is_fatal=unreachable)
        outcome = read_response(response.status_code, response.headers, response.content)
        if isinstance(outcome, Completion) or self.has_answered:
            return outcome
        is_web_page = response.content.lstrip().startswith(b"<")
        is_wrong_address = outcome.status == 404 or (outcome.status is None and is_web_page)
        return replace(outcome, may_pass=False, is_fatal=True) if is_wrong_address else outcome


def _refuses(failure: Failure, *names: str) -> bool:
    return failure.status in (400, 422) and any(name in failure.what for name in names)
