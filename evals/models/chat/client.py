"""Chat completions through the official client, which also does the retries and honours the server's waits."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import openai

from data_contracts.errors import OpenFarmError
from data_contracts.support.console import say
from evals.models.chat.endpoints import Endpoint, is_local
from evals.runs.results import Usage
from evals.tasks.rewards import Reply
from evals.tasks.task import Message

# Servers that know only the first name ignore the second in silence, while those that want the second say so.
_CAP_NAMES = ("max_tokens", "max_completion_tokens")
_ABOUT_ONE_PROMPT = ("content_filter", "content_policy_violation", "invalid_prompt", "context_length_exceeded")
_MESSAGE_LIMIT = 600


class RequestError(OpenFarmError):
    """A request that failed for good. If `fatal`, all the others would fail in the same way."""

    def __init__(self, message: str, *, fatal: bool) -> None:
        super().__init__(message)
        self.fatal = fatal


@dataclass(frozen=True)
class RetryPolicy:
    retries: int = 3
    timeout_seconds: float = 600


class ChatClient:
    """One model at one endpoint."""

    def __init__(self, endpoint: Endpoint, model: str, retry_policy: RetryPolicy) -> None:
        self.endpoint, self.model = endpoint, model
        self.has_answered = False
        self._cap_name = _CAP_NAMES[0]
        self._headers = {name: value or openai.omit for name, value in endpoint.headers.items()}
        self._client = openai.AsyncOpenAI(
            base_url=endpoint.url,
            api_key=endpoint.key or "none",
            max_retries=retry_policy.retries,
            timeout=openai.Timeout(retry_policy.timeout_seconds, connect=min(10, retry_policy.timeout_seconds)),
            # A proxy or a redirect would take a prompt to a machine that the user did not name.
            http_client=openai.DefaultAsyncHttpxClient(trust_env=not is_local(endpoint.url), follow_redirects=False),
        )

    async def close(self) -> None:
        await self._client.close()

    async def ask(
        self, messages: Sequence[Message], *, max_tokens: int | None = None, temperature: float | None = None
    ) -> tuple[Reply, Usage]:
        cap_name = self._cap_name
        body = {"model": self.model, "messages": messages, cap_name: max_tokens, "temperature": temperature}
        try:
            # Not `chat.completions.create`, whose typed request and response cost more than the rest of a call.
            data = await self._client.post(
                "/chat/completions",
                cast_to=bytes,
                body={name: value for name, value in body.items() if value is not None},
                options={"headers": self._headers},
            )
        except openai.APIStatusError as error:
            if max_tokens and cap_name == _CAP_NAMES[0] and _rejects_cap_name(error):
                if self._cap_name == cap_name:
                    self._cap_name = _CAP_NAMES[1]
                    say(f"The server refused {cap_name}. Sending the token limit as {self._cap_name}.")
                return await self.ask(messages, max_tokens=max_tokens, temperature=temperature)
            raise self._failure(
                f"answered {error.status_code}: {_server_message(error)}", self._is_fatal(error)
            ) from None
        except openai.APITimeoutError:
            raise self._failure("did not answer in time", fatal=False) from None
        except openai.APIConnectionError as error:
            cause = error.__cause__ or error
            # A connection that was made and then lost says nothing about the address.
            unreachable = type(cause).__name__ in ("ConnectError", "ProxyError") and not self.has_answered
            raise self._failure(f"cannot be reached ({str(cause) or type(cause).__name__})", unreachable) from None
        try:
            answer = _read_completion(json.loads(data))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            text = data.decode(errors="replace")
            raise self._failure(f"sent no chat completion, but: {text}", not self.has_answered) from None
        self.has_answered = True
        return answer

    def _is_fatal(self, error: openai.APIStatusError) -> bool:
        if error.status_code in (401, 402) or error.code == "insufficient_quota":
            return True
        may_pass = error.status_code in (408, 409, 413, 429) or error.status_code >= 500
        # Once the server has accepted the key, the model and this kind of input, a refusal is about its own row.
        return not (may_pass or error.code in _ABOUT_ONE_PROMPT or self.has_answered)

    def _failure(self, what: str, fatal: bool) -> RequestError:
        if self.endpoint.key:  # some servers repeat a key that they refuse
            what = what.replace(self.endpoint.key, "[key]")
        what = _encodable(" ".join(what.split()))[:_MESSAGE_LIMIT]
        return RequestError(f"{self.model} at {self.endpoint.url} {what}", fatal=fatal)


def _rejects_cap_name(error: openai.APIStatusError) -> bool:
    return error.status_code in (400, 422) and any(name in error.response.text for name in _CAP_NAMES)


def _server_message(error: openai.APIStatusError) -> str:
    message = error.body.get("message") if isinstance(error.body, dict) else None
    return str(message or error.response.text or error.response.headers.get("location") or "no message")


def _read_completion(document: Any) -> tuple[Reply, Usage]:
    choice = document["choices"][0]
    message = choice["message"]
    if choice.get("finish_reason") == "error":
        raise ValueError("a gateway reports its upstream's failure")
    content = message.get("content") or message.get("refusal") or ""
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part.get("type") == "text")
    reasoning = message.get("reasoning_content") or message.get("reasoning")
    reply = Reply(
        _encodable(content),
        _encodable(reasoning) if isinstance(reasoning, str) else None,
        truncated=choice.get("finish_reason") == "length",
    )
    counts = document.get("usage") or {}
    return reply, Usage(**{name: counts[name] for name in Usage.model_fields if isinstance(counts.get(name), int)})


def _encodable(text: str) -> str:
    """JSON can hold half of a surrogate pair, as when a reply is cut inside an emoji. UTF-8 cannot."""
    return text.encode(errors="replace").decode()
