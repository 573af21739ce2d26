"""Looks for what a user's object had learnt before we fitted it, which would pass for skill."""

import inspect
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import FunctionType, MethodType, ModuleType

_MOST_OBJECTS = 10_000
_MOST_ITEMS = 100
_LIBRARY_FOLDERS = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]


def fitted_part(model: object) -> str | None:
    """Return the name of a fitted estimator, or of a network with weights, that the model holds or calls."""
    waiting, seen = [model], {id(model): model}
    while waiting and len(seen) < _MOST_OBJECTS:
        part = waiting.pop()
        if _is_fitted(part):
            return type(part).__name__
        for inner in _parts_of(part):
            if id(inner) not in seen:
                seen[id(inner)] = inner
                waiting.append(inner)
    return None


def _is_fitted(part: object) -> bool:
    kind = type(part)
    if hasattr(kind, "state_dict") and hasattr(kind, "parameters"):  # torch
        return True
    # scikit-learn ends the names of all that an estimator has learnt with an underscore.
    names = getattr(part, "__dict__", {}) if hasattr(kind, "get_params") else ()
    return any(name.endswith("_") and not name.startswith("_") for name in names)


def _parts_of(part: object) -> Iterator[object]:
    if isinstance(part, list | tuple | dict):
        yield from list(part.values() if isinstance(part, dict) else part)[:_MOST_ITEMS]
    elif isinstance(part, partial):
        yield from (part.func, part.args, part.keywords)
    elif isinstance(part, MethodType):
        yield part.__self__
    elif isinstance(part, FunctionType):
        if not _is_installed(part):
            with suppress(ValueError):  # a variable that has no value yet
                variables = inspect.getclosurevars(part)
                yield from (*variables.nonlocals.values(), *variables.globals.values())
    elif not isinstance(part, type | ModuleType):
        yield from getattr(part, "__dict__", {}).values()
        yield from vars(type(part)).values()


def _is_installed(function: FunctionType) -> bool:
    """Return whether a function is a library's. Only the user's can refer to something that the user has fitted."""
    return function.__code__.co_filename.startswith(("<frozen", *_LIBRARY_FOLDERS))
