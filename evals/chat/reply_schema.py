"""Asks for a reply as JSON and reads it, at endpoints that can hold a model to a schema."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from evals.chat.parsing import TaggedReply
from evals.chat.thinking import split_thinking

MAX_REASONS_CHARACTERS = 1000
"""Left unbounded, a small model can write on until its tokens run out, and never reach the answer."""


@dataclass(frozen=True)
class ReplySchema:
    answers: tuple[str, ...]
    reasons_key: str | None = None
    """The model gives its reasons under this key, if the prompt asks for any."""
    takes_a_number: bool = False
    """If this is true, the answer is a number, unless it is one of `answers`."""

    def response_format(self, *, bounded: bool = True) -> dict[str, Any]:
        """Return the schema in OpenAI's strict form, in which every key is required and no other is allowed."""
        reasons = {"type": "string", **({"maxLength": MAX_REASONS_CHARACTERS} if bounded else {})}
        properties: dict[str, Any] = {self.reasons_key: reasons} if self.reasons_key else {}
        properties["answer"] = listed = {"type": "string", "enum": list(self.answers)}
        if self.takes_a_number:
            properties["answer"] = {"anyOf": [{"type": "number"}, listed]} if self.answers else {"type": "number"}
        schema = {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}
        return {"type": "json_schema", "json_schema": {"name": "reply", "strict": True, "schema": schema}}

    def read(self, text: str) -> TaggedReply:
        """Read a JSON reply. One that does not keep to the schema has no answer."""
        fields = _json(text) or _json(split_thinking(text)[1])
        keys = {"answer", self.reasons_key} - {None}
        is_number = self.takes_a_number and type(fields.get("answer")) in (int, float)
        if fields.keys() != keys or not (is_number or fields["answer"] in self.answers):
            return TaggedReply([], "", False)
        if not isinstance(reasons := fields.get(self.reasons_key, ""), str):
            return TaggedReply([], "", False)
        reasons = reasons.encode(errors="replace").decode().strip()  # JSON can hold half of a surrogate pair
        return TaggedReply([str(fields["answer"])], reasons, bool(reasons))

    def was_ignored(self, text: str, *, truncated: bool) -> bool:
        """Return whether the text shows that the server did not hold the model to the schema."""
        said = split_thinking(text)[1].strip()
        return bool(said) and not (said.startswith("{") if truncated else self.read(text).answers)


def _json(text: str) -> dict[str | None, Any]:
    with suppress(ValueError, RecursionError):
        # Grammars let a line break stand in a string.
        if isinstance(value := json.loads(text, strict=False), dict):
            return value
    return {}
