"""Calls `huggingface_hub` with what it leaves to its callers: time limits, retries, and errors in plain words."""

import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import TypeVar, cast

import httpx2
import tenacity
from huggingface_hub import constants, errors, get_token, hf_raise_for_status, set_client_factory
from huggingface_hub.utils import _http, disable_progress_bars, parse_ratelimit_headers  # type: ignore[attr-defined]

from data_contracts.errors import OpenFarmError
from data_contracts.support.console import say

Answer = TypeVar("Answer")

ATTEMPTS = 3
_LONGEST_WAIT_S = 300  # the Hub counts requests in windows of five minutes
# The Hub gives a commit 60 s. With the library's default of 10 s for reading, this waits a little longer than that.
_WRITE_TIMEOUT_FACTOR = 7
_LOG_IN = "Set HF_TOKEN, or run `hf auth login`."
_GET_ACCESS = "Check the token: publishing needs one with write access to that owner's datasets."

_calls_in_progress: list[object] = []


class HubError(OpenFarmError):
    def __init__(self, message: str, *, retry_after_s: float | None = None) -> None:
        super().__init__(message)
        self.retry_after_s = retry_after_s
        """Another attempt should wait this long. None means that it would be of no use."""


class NotOnHub(HubError):
    """Says that the Hub shows this token no such repository, revision or file."""


def call_hub(purpose: str, call: Callable[[], Answer], *, attempts: int = ATTEMPTS) -> Answer:
    """Make a call that is safe to repeat. `purpose` completes the sentence "Cannot ...".

    Pass `attempts=1` where the library has retries of its own, so that they do not multiply.
    """

    def attempt() -> Answer:
        try:
            with _time_limits(), _bars_in_terminals_only():
                return call()
        # Uploads wrap every failure in RuntimeError or ValueError, and Xet raises built-in errors only.
        # A SOCKS proxy needs a package that may not be installed.
        except (httpx2.HTTPError, OSError, RuntimeError, ValueError, ImportError) as cause:
            raise _explain(purpose, cause) from cause

    def may_pass(error: BaseException) -> bool:
        return isinstance(error, HubError) and error.retry_after_s is not None

    def pause_seconds(state: tenacity.RetryCallState) -> float:
        return max(cast(HubError, state.outcome and state.outcome.exception()).retry_after_s or 0, state.attempt_number)

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(may_pass),
        stop=tenacity.stop_after_attempt(attempts),
        wait=pause_seconds,
        before_sleep=lambda state: say(f"Could not {purpose}. Trying again in {state.upcoming_sleep:g} s."),
        reraise=True,
    )(attempt)


def require_token(purpose: str) -> None:
    if not get_token():
        raise HubError(f"Cannot {purpose}: there is no Hugging Face token. {_LOG_IN} It needs write access.")


def _explain(purpose: str, failure: BaseException) -> HubError:
    cause = failure
    while not isinstance(cause, httpx2.HTTPError) and cause.__cause__ is not None:
        cause = cause.__cause__
    if isinstance(cause, errors.HfHubHTTPError):
        kind, reason, wait_s = _explain_refusal(cause)
    else:
        kind, (reason, wait_s) = HubError, _explain_failure(cause)
    retried_already = isinstance(failure, errors.LocalEntryNotFoundError)
    return kind(f"Cannot {purpose}: {reason}", retry_after_s=None if retried_already else wait_s)


def _explain_refusal(error: errors.HfHubHTTPError) -> tuple[type[HubError], str, float | None]:
    status = error.response.status_code
    answer = f"{status}: {' '.join(error.server_message.split())[:300]}" if error.server_message else str(status)
    if isinstance(error, errors.GatedRepoError):
        return HubError, f"the dataset is gated. Ask for access on its page, then use your token. {_LOG_IN}", None
    if isinstance(error, errors.RepositoryNotFoundError) or (status == 401 and not get_token()):
        private = "the token has no access to it." if get_token() else f"it needs a token. {_LOG_IN}"
        return NotOnHub, f"the Hub shows no such dataset. Check the name. If it is private, {private}", None
    if isinstance(error, errors.RevisionNotFoundError):
        return NotOnHub, "the repository has no such branch, tag or commit. Check the revision.", None
    if isinstance(error, errors.EntryNotFoundError):
        return NotOnHub, "the repository has no such file at that commit.", None
    if status == 401:
        return HubError, f"the Hub does not accept the token ({answer}). {_LOG_IN}", None
    if status == 403:
        return HubError, f"the Hub denies access ({answer}). {_GET_ACCESS}", None
    if status == 429:
        wait_s = _asked_wait_s(error.response)
        when = f"in {wait_s} s" if wait_s else "later"
        reason = f"the Hub's rate limit is used up ({answer}). Run the command again {when}."
        return HubError, reason, wait_s if wait_s <= _LONGEST_WAIT_S else None
    if status == 409:
        return HubError, f"the Hub is busy with that repository ({answer}). Run the command again.", 0
    if status >= 500 or status == 408:
        return HubError, f"the Hub is failing ({answer}). Run the command again later.", 0
    return HubError, f"the Hub refused ({answer}).", None


def _explain_failure(error: BaseException) -> tuple[str, float | None]:
    if isinstance(error, errors.OfflineModeIsEnabled):
        return "it is not in the cache, and HF_HUB_OFFLINE is set. Unset that and run the command again.", None
    detail = re.sub(r"\?\S+", "", " ".join(str(error).split())).rstrip(".")  # a URL's query may hold a signature
    # Xet, which has retries of its own, reports even a refusal as a ConnectionError, with the status in its text.
    if isinstance(error, ConnectionError | TimeoutError):
        if re.search(r"\(40[13] ", detail) and "-token/" in detail:
            return f"the Hub denies access ({detail}). {_GET_ACCESS}", None
        remedy = "Run the command again; if a firewall blocks Xet, set HF_HUB_DISABLE_XET=1."
        return f"the transfer through Xet failed ({detail}). {remedy}", None
    if isinstance(error, httpx2.TimeoutException):
        remedy = "Run the command again; on a slow line, raise HF_HUB_DOWNLOAD_TIMEOUT."
        return f"the request to {constants.ENDPOINT} timed out. {remedy}", 0
    if isinstance(error, httpx2.HTTPError):
        return f"{constants.ENDPOINT} is out of reach ({detail}). Check the network and run the command again.", 0
    # The library parses some answers before it looks at their status, so a proxy's error page arrives like this.
    if isinstance(error, json.JSONDecodeError):
        return f"{constants.ENDPOINT} did not answer in JSON. Check HF_ENDPOINT, or run the command again later.", 0
    return f"{detail}. Mend that and run the command again.", None


def _asked_wait_s(response: httpx2.Response) -> int:
    if (limit := parse_ratelimit_headers(response.headers)) and limit.remaining == 0:
        return limit.reset_in_seconds
    retry_after = response.headers.get("Retry-After", "")
    return int(retry_after) if retry_after.isdecimal() else 0


def _bars_in_terminals_only() -> AbstractContextManager[object]:
    """Turn the library's progress bars off outside a terminal, as they garble a log."""
    wanted = sys.stderr.isatty() or constants.HF_HUB_DISABLE_PROGRESS_BARS is not None
    return nullcontext() if wanted else disable_progress_bars()


@contextmanager
def _time_limits() -> Iterator[None]:
    """Turn the hooks below on. The whole process shares the library's client, so they are off at other times."""
    _hook_into_clients()
    _calls_in_progress.append(None)
    try:
        yield
    finally:
        _calls_in_progress.pop()


def current_client_factory() -> Callable[[], httpx2.Client]:
    """Return the library's client factory, which may set the user's proxy. It has no public getter."""
    return _http._GLOBAL_CLIENT_FACTORY


@cache
def _hook_into_clients() -> None:
    """Add our hooks to every client that the library makes. It makes a new one after each failure to connect."""
    make_client = current_client_factory()

    def make_limited_client() -> httpx2.Client:
        client = make_client()
        client.event_hooks["request"].append(_limit_silence)
        client.event_hooks["response"].append(_refuse_long_wait)
        return client

    set_client_factory(make_limited_client)


def _limit_silence(request: httpx2.Request) -> None:
    """Give a request a time-out if it has none, as the library's listings, uploads and commits do not."""
    if _calls_in_progress and request.extensions.get("timeout", {}).get("read") is None:
        factor = 1 if request.method in ("GET", "HEAD") else _WRITE_TIMEOUT_FACTOR
        request.extensions["timeout"] = httpx2.Timeout(constants.HF_HUB_DOWNLOAD_TIMEOUT * factor).as_dict()


def _refuse_long_wait(response: httpx2.Response) -> None:
    """Raise where the library would wait out a long rate limit five times, or ask a busy Hub for ever."""
    if not _calls_in_progress:
        return
    is_limited = response.status_code == 429 and _asked_wait_s(response) > _LONGEST_WAIT_S
    if is_limited or (response.status_code == 409 and b"conflicting operation" in response.read()):
        hf_raise_for_status(response)
