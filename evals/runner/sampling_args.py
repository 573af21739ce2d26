"""Reads `-S` as `vf-eval` does: its keys override -t and -T, and those of `extra_body` join the others."""

import math
from typing import Any

from data_contracts.errors import UsageError
from evals.runner.options import RunOptions

_REFUSED = {
    "model": "Name the model with -m.",
    "messages": "The prompts are the environment's.",
    "stream": "Replies are read whole.",
    "n": "Ask for more replies with -r.",
    **dict.fromkeys(["extra_headers", "extra_query"], "It is saved with the run, and sent only as the request's body."),
}
_AS_WE_SEND = {"n": 1, "stream": False}


def sampling_settings(options: RunOptions) -> dict[str, Any]:
    """Return `max_tokens`, `temperature` and `sampling_args` as a run records them, or None for any not given."""
    given = dict(options.sampling_args or {})
    if not isinstance(extra_body := given.pop("extra_body", None) or {}, dict):
        raise UsageError("In -S, extra_body must be a JSON object.")
    given |= extra_body
    for name, remedy in _REFUSED.items():
        if given.get(name) not in (None, _AS_WE_SEND.get(name)):
            raise UsageError(f"-S cannot set {name}. {remedy}")
    if options.constrain and "response_format" in given:
        raise UsageError("--constrain sets response_format. Leave out one of the two.")
    max_tokens = given.pop("max_tokens", None if given.get("max_completion_tokens") else options.max_tokens)
    temperature = given.pop("temperature", options.temperature)
    if max_tokens is not None and not (type(max_tokens) is int and max_tokens >= 1):
        raise UsageError(f"max_tokens needs a whole number from 1 up, not {max_tokens!r}.")
    if temperature is not None and not (type(temperature) in (int, float) and 0 <= temperature < math.inf):
        raise UsageError(f"temperature needs a number from 0 up, not {temperature!r}.")
    others = {name: value for name, value in given.items() if value is not None}
    return {"max_tokens": max_tokens, "temperature": temperature, "sampling_args": others or None}
