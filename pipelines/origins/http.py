"""Makes requests that wait when the server says so, resume when they are cut off, and check what arrives."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from importlib.metadata import version
from pathlib import Path
from time import time
from typing import TypeVar
from urllib.parse import urlsplit

import httpx2
import tenacity

from data_contracts.errors import Flag, OpenFarmError
from data_contracts.support.console import say
from data_contracts.support.files import file_digest

Answer = TypeVar("Answer")

_ATTEMPTS = 6
_ATTEMPTS_TO_CONNECT = 2
_FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 120
_BY_HAND = (" Try again later, or download the files in a browser and pass their folder as ", Flag("--source-dir"), ".")


class SourceUnavailable(OpenFarmError):
    """Says that the files cannot be had this way. They may still be sound, and to be had in another."""


class WrongContent(OpenFarmError):
    """Says that a download finished, but does not have the listed checksum."""


@dataclass(frozen=True)
class Checksum:
    algorithm: str
    digest: str
    """This is empty if it is not known yet."""
    size: int | None = None

    def matches(self, path: Path) -> bool:
        has_size = path.is_file() and self.size in (None, path.stat().st_size)
        return has_size and file_digest(path, self.algorithm) == self.digest


class _TryAgain(Exception):
    def __init__(self, cause: str, pause: float | None = None) -> None:
        super().__init__(cause)
        self.pause = pause


def new_client() -> httpx2.Client:
    # Both sites block library defaults and ask for a name.
    agent = f"openfarm-bench/{version('openfarm-bench')} (builds animal-welfare benchmarks for research)"
    return httpx2.Client(headers={"User-Agent": agent}, follow_redirects=True, timeout=httpx2.Timeout(60, connect=4))


def shown(url: str) -> str:
    """Return an address for a message, without the password and the query, which may hold a token."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def get_json(client: httpx2.Client, url: str) -> object:
    def attempt() -> object:
        with _get(client, url, {}) as response:
            response.read()
        try:
            return response.json()
        except ValueError:
            raise SourceUnavailable(f"{url} did not answer with JSON.", *_BY_HAND) from None

    return _with_retries(url, attempt)


def download(
    client: httpx2.Client, url: str, target: Path, checksum: Checksum, report: Callable[[int], object] = lambda _: None
) -> None:
    """Fetch `url`, and name it `target` once it matches. `report` is called with the number of bytes so far."""
    partial = target.with_name(f".{target.name}.partial")
    size = math.inf if checksum.size is None else checksum.size

    def held() -> int:
        return partial.stat().st_size if partial.exists() else 0

    def attempt() -> None:
        # With no digest, nothing would show that a resumed download is damaged.
        if not checksum.digest or (held() >= size and not checksum.matches(partial)):
            partial.unlink(missing_ok=True)
        resumed = held()
        if resumed < size or not partial.exists():
            _receive(client, url, partial, resumed, size, report)
        if checksum.digest and not checksum.matches(partial):
            found = f"{held():,} bytes with the {checksum.algorithm} {file_digest(partial, checksum.algorithm)}"
            partial.unlink()
            if resumed:
                raise _TryAgain("a resumed download that was damaged", pause=0)
            listed_size = "" if checksum.size is None else f"{checksum.size:,} bytes, "
            raise WrongContent(
                f"{shown(url)} sent {found}, which are not the listed file "
                f"({listed_size}{checksum.algorithm} {checksum.digest}).",
                *_BY_HAND,
            )
        partial.replace(target)

    _with_retries(shown(url), attempt, progress=held)


def _receive(
    client: httpx2.Client, url: str, partial: Path, held: int, size: float, report: Callable[[int], object]
) -> None:
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={held}-"} if held else {})
    with _get(client, url, headers) as response:
        if response.status_code == 416:
            return
        # A server that ignores the range sends the whole file again, with status 200.
        with partial.open("ab" if response.status_code == 206 else "wb") as file:
            for block in response.iter_bytes():
                file.write(block)
                report(file.tell())
                if file.tell() > size:
                    break


@contextmanager
def _get(client: httpx2.Client, url: str, headers: dict[str, str]) -> Iterator[httpx2.Response]:
    with client.stream("GET", url, headers=headers) as response:
        status = response.status_code
        if status in (429, 500, 502, 503, 504):
            # Zenodo sends Retry-After with every answer, but means it only with these two.
            raise _TryAgain(f"status {status}", _retry_after(response) if status in (429, 503) else None)
        if status == 403:
            raise SourceUnavailable(
                f"{shown(url)} answered 403: the site refuses this program or this network.", *_BY_HAND
            )
        if status >= 400 and not (status == 416 and "Range" in headers):
            raise SourceUnavailable(f"{shown(url)} answered {status}: it may have been moved or withdrawn.", *_BY_HAND)
        yield response


def _with_retries(url: str, attempt: Callable[[], Answer], progress: Callable[[], int] = lambda: 0) -> Answer:
    failures, furthest = 0, progress()

    def pause_or_give_up(state: tenacity.RetryCallState) -> float:
        nonlocal failures, furthest
        error = state.outcome and state.outcome.exception()
        # With no network at all, say so at once.
        is_offline = not furthest and isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError)
        # A long download may be cut off many times. Only attempts that get no further count against it.
        failures = 1 if progress() > furthest else failures + 1
        furthest = max(furthest, progress())
        cause = str(error).rstrip(".") or type(error).__name__
        asked = error.pause if isinstance(error, _TryAgain) else None
        pause: float = _FIRST_PAUSE_SECONDS * 2 ** (failures - 1) if asked is None else asked
        if pause > _LONGEST_PAUSE_SECONDS:
            raise SourceUnavailable(f"Gave up on {url} after {cause}: it asks for a wait of {pause:,.0f} s.", *_BY_HAND)
        if failures >= (_ATTEMPTS_TO_CONNECT if is_offline else _ATTEMPTS):
            raise SourceUnavailable(f"Gave up on {url} after {cause}.", *_BY_HAND)
        if pause >= 5:
            say(f"{url} gave {cause}. Waiting {pause:.0f} s.")
        return pause

    may_pass = tenacity.retry_if_exception_type((_TryAgain, httpx2.HTTPError, httpx2.InvalidURL))
    return tenacity.Retrying(retry=may_pass, wait=pause_or_give_up)(attempt)


def _retry_after(response: httpx2.Response) -> float | None:
    value = response.headers.get("retry-after", "").strip()
    try:
        return float(value) if value.isdigit() else max(0, parsedate_to_datetime(value).timestamp() - time())
    except ValueError:
        return None
