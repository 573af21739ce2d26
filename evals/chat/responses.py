"""Reads a server's response as a completion or a failure, in any of the forms that servers and gateways use."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

from evals.chat.replies import Reply, standard_finish_reason, text_of
from evals.runs.results import Usage

_ABOUT_ONE_PROMPT = {
    "content_filter",
    "content_policy_violation",
    "invalid_prompt",
    "context_length_exceeded",
    "exceed_context_size_error",
}
# For an error that comes with status 200 and a name in place of a number.
_STATUS_OF_NAME = {
    **dict.fromkeys(["invalid_api_key", "authentication_error"], 401),
    **dict.fromkeys(["model_not_found", "not_found_error"], 404),
    **dict.fromkeys(["rate_limit_exceeded", "rate_limit_error", "insufficient_quota"], 429),
    **dict.fromkeys(["permission_error"], 403),
    **dict.fromkeys(["invalid_request_error", *_ABOUT_ONE_PROMPT], 400),
}
# Gemini's wait. A gateway passes it on inside a string, with the quotes escaped.
_RETRY_DELAY = re.compile(r'retryDelay\\*"\s*:\s*\\*"(\d{1,9}(?:\.\d+)?)s')


@dataclass(frozen=True)
class Completion:
    reply: Reply
    usage: Usage
    unfinished: str | None = None
    """This is the finish reason of a reply that the server ended early, as a content filter does."""
    is_refusal: bool = False


@dataclass(frozen=True)
class Failure:
    what: str
    """This says what the server did, in its own words if it gave any."""
    status: int | None = None
    may_pass: bool = False
    wait_seconds: float | None = None
    is_fatal: bool = False
    """A fatal failure would hit every other request too."""
    is_about_prompt: bool = False


def read_response(status: int, headers: Mapping[str, str], body: bytes) -> Completion | Failure:
    document = _json_object(body)
    is_success = 200 <= status < 300
    error = _error_in(document)
    if is_success and not error:
        with suppress(LookupError, TypeError, AttributeError, ValueError):
            return _completion(document)
    text = body.decode(errors="replace").strip()
    details = error if isinstance(error, dict) else {"message": error} if error else document
    names = [name for key in ("code", "type") if isinstance(name := details.get(key), str)]
    named = [_STATUS_OF_NAME[name] for name in names if name in _STATUS_OF_NAME]
    code = _inner_status(details) or (next(iter(named), None) if is_success else status)
    metadata = found if isinstance(found := details.get("metadata"), dict) else {}
    words = ": ".join(str(part) for part in (details.get("message"), metadata.get("raw")) if part)
    wait = _asked_wait(headers, text)
    if code is None:
        return Failure(f"sent no chat completion, but: {words or text or 'nothing'}", None, True, wait)
    out_of_quota = "insufficient_quota" in names
    return Failure(
        f"answered {code}: {words or text or headers.get('location') or 'no message'}",
        status=code,
        # A gateway also answers 402 while requests in flight have reserved the balance.
        may_pass=(code in (402, 408, 409, 429) or code >= 500) and not out_of_quota,
        wait_seconds=wait,
        is_fatal=code == 401 or out_of_quota or (code == 402 and wait is None),
        is_about_prompt=code == 413 or "flagged_input" in metadata or not _ABOUT_ONE_PROMPT.isdisjoint(names),
    )


def encodable(text: str) -> str:
    """Replace any half of a surrogate pair, which JSON can hold and UTF-8 cannot, as in a reply cut inside an emoji."""
    return text.encode(errors="replace").decode()


def _json_object(body: bytes) -> dict[str, Any]:
    try:
        document = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    if isinstance(document, list) and document:  # as Gemini sends its errors
        document = document[0]
    return document if isinstance(document, dict) else {}


def _error_in(document: dict[str, Any]) -> object:
    """Return the error in a response. A gateway may put it beside the part of the reply that it had received."""
    with suppress(LookupError, TypeError, AttributeError):
        return document.get("error") or document["choices"][0].get("error")
    return None


def _inner_status(error: dict[str, Any]) -> int | None:
    codes = (str(error.get(key)) for key in ("code", "status", "status_code"))
    return next((int(code) for code in codes if re.fullmatch("[45][0-9][0-9]", code)), None)


def _asked_wait(headers: Mapping[str, str], text: str) -> float | None:
    for name, seconds in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if (wait := float(headers[name]) * seconds) >= 0:
                return wait
    with suppress(KeyError, ValueError, OverflowError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return float(found[1]) if (found := _RETRY_DELAY.search(text)) else None


def _completion(document: dict[str, Any]) -> Completion:
    choice = document["choices"][0]
    reason = standard_finish_reason(choice.get("finish_reason"))
    # A filter may leave no message at all.
    message = choice["message"] if reason == "stop" else choice.get("message") or {}
    content = text_of(message.get("content"))
    text = encodable(content or message.get("refusal") or "")
    if reason == "error" or not (text or choice.get("finish_reason")):
        raise ValueError("nothing says that the model has answered")
    reasoning = message.get("reasoning_content") or message.get("reasoning")
    counts = document.get("usage") or {}
    return Completion(
        Reply(text, encodable(reasoning) if isinstance(reasoning, str) else None, truncated=reason == "length"),
        Usage(**{name: counts[name] for name in Usage.model_fields if isinstance(counts.get(name), int)}),
        unfinished=None if reason in ("stop", "length") else encodable(reason),
        is_refusal=bool(text and not content),
    )
