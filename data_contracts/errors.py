"""Defines the expected failures, whose message a command prints with no traceback."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


@dataclass(frozen=True)
class Flag:
    """Stands in a message for a command-line flag, so that Dagster's UI can name its setting instead."""

    name: str
    value: str = ""
    quoted: bool = False

    def __str__(self) -> str:
        text = f"{self.name} {self.value}" if self.value else self.name
        return f"`{text}`" if self.quoted else text


@dataclass(frozen=True)
class Command:
    """Stands in a message for `build` or `publish`, so that Dagster's UI can name its job or asset instead."""

    name: str
    target: str
    flags: tuple[Flag, ...] = ()

    def __str__(self) -> str:
        return f"`python -m pipelines {' '.join([self.name, self.target, *map(str, self.flags)])}`"


Message = tuple[str | Flag | Command, ...]


def as_text(message: Message) -> str:
    """Return a message as the command line words it."""
    return "".join(map(str, message))


class OpenFarmError(Exception):
    """Says why something was refused or failed, and what to do next.

    Its arguments are the parts of one `Message`, as in `OpenFarmError("It is public. Add ", Flag("--public"), ".")`.
    """

    def __str__(self) -> str:
        return as_text(self.args)


class UsageError(OpenFarmError, ValueError):
    """Says that an argument is wrong. A command then exits with status 2."""


class MediaError(OpenFarmError):
    """Says that a sound or picture cannot be decoded."""


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the choice nearest to a wrong name, or all choices if none is near."""
    by_casefold = {choice.casefold(): choice for choice in choices}
    if nearest := get_close_matches(wrong.casefold(), by_casefold, n=1):
        return f"Did you mean {by_casefold[nearest[0]]!r}?"
    return f"Choose from: {', '.join(by_casefold.values())}."


def list_some(names: Iterable[object], limit: int = 8) -> str:
    """Join the first `limit` names with commas, and say how many more there are."""
    texts = [str(name) for name in names]
    more = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + more


def describe_invalid(error: "ValidationError") -> str:
    """Return Pydantic's findings on one line, without its links and its dumps of the input."""
    findings = []
    for finding in error.errors():
        place = ".".join(str(part) for part in finding["loc"])
        message = finding["msg"].removeprefix("Value error, ")
        findings.append(f"{place}: {message}" if place else message)
    return list_some(findings, limit=4)
