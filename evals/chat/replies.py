"""Converts chat messages and replies between the forms that servers and trainers use."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from evals.tasks.input import Input

# OpenAI's words come first. Other servers have their own for the same, or give none.
_FINISHED = ("stop", "", "eos", "eos_token", "end_turn", "stop_sequence", "end", "complete", "completed")
_OUT_OF_TOKENS = ("length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded")
_TEXT_PARTS = ("text", "output_text")


Message = dict[str, Any]


def parts_of(message: Message) -> list[dict[str, Any]]:
    """Return a message's content as a list of parts, even if it is a plain string."""
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def standard_finish_reason(reason: object) -> str:
    """Return `stop` or `length` for any server's word for these, and any other finish reason unchanged."""
    word = str(reason or "").lower()
    return "stop" if word in _FINISHED else "length" if word in _OUT_OF_TOKENS else str(reason)


def unfinished_message(reason: str) -> str:
    return f"The reply ended with the finish reason {reason[:80]!r}, so it is not the model's finished answer."


@dataclass(frozen=True)
class Reply:
    text: str
    reasoning: str | None = None
    """Some servers take the `<think>` text out of the reply and return it apart. It never holds the answer."""
    truncated: bool = False
    structured: bool = False
    """This is true if the reply was asked for as JSON, with `--constrain`."""


def text_of(content: str | Sequence[Mapping[str, Any]] | None) -> str:
    """Return a message's text, without the parts that hold thinking."""
    if isinstance(content, str):
        return content
    return "".join(part.get("text") or "" for part in content or () if part.get("type", "text") in _TEXT_PARTS)


def reply_of(messages: Sequence[Any] | str | None, truncated: bool) -> Reply:
    """Return the reply in a completion, which trainers pass as text, dictionaries or message objects."""
    if isinstance(messages, str):
        return Reply(messages, truncated=truncated)
    if not messages:
        return Reply("", truncated=truncated)
    message: Any = messages[-1]
    last = message if isinstance(message, Mapping) else message.model_dump()
    return Reply(text_of(last.get("content")), last.get("reasoning_content"), truncated)


def media_parts(inputs: Input) -> list[dict[str, Any]]:
    """Encode a row's sound and picture, in that order, as parts of a chat message."""
    from data_contracts.media.audio import encode_wav  # A task of text needs no library for media.
    from data_contracts.media.images import encode_jpeg
    from evals.tasks.media import sound_of

    parts: list[dict[str, Any]] = []
    if sound := sound_of(inputs):
        wav = base64.b64encode(encode_wav(sound)).decode()
        parts.append({"type": "input_audio", "input_audio": {"data": wav, "format": "wav"}})
    if inputs.image is not None:
        jpeg = base64.b64encode(encode_jpeg(inputs.image)).decode()
        parts.append({"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{jpeg}"}})
    return parts
