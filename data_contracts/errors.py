"""Expected failures. Commands print their message, with no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class OpenFarmError(Exception):
    """Refused or failed. The message names the cause and the next step."""


class UsageError(OpenFarmError, ValueError):
    """A wrong argument. Commands exit with status 2."""


class MediaError(OpenFarmError):
    """A sound or picture that cannot be decoded."""


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest right name, or else all of them."""
    by_casefold = {choice.casefold(): choice for choice in choices}
    if nearest := get_close_matches(wrong.casefold(), by_casefold, n=1):
        return f"Did you mean {by_casefold[nearest[0]]!r}?"
    return f"Choose from: {', '.join(by_casefold.values())}."


def list_some(names: Iterable[object], limit: int = 8) -> str:
    """The first few names, and how many more there are."""
    texts = [str(name) for name in names]
    more = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + more


def describe_invalid(error: "ValidationError") -> str:
    """Pydantic's findings on one line, without its links and dumps of the input."""
    findings = []
    for finding in error.errors():
        place = ".".join(str(part) for part in finding["loc"])
        message = finding["msg"].removeprefix("Value error, ")
        findings.append(f"{place}: {message}" if place else message)
    return list_some(findings, limit=4)
