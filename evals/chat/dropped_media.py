"""Detects a server that drops a sound or a picture in silence: the prompt then costs the same tokens without it."""

from collections.abc import Sequence

from evals.chat.replies import Message
from evals.tasks.task import Task

_PART_TYPES = {"sound": "input_audio", "picture": "image_url"}


def media_to_check(task: Task) -> str | None:
    """Return the medium to check for. If both are sent it is the sound, which many models do not take."""
    return "sound" if task.shows_sound else "picture" if task.shows_picture else None


def without_media(messages: Sequence[Message], medium: str) -> list[Message]:
    return [
        message
        if isinstance(message["content"], str)
        else message | {"content": [part for part in message["content"] if part["type"] != _PART_TYPES[medium]]}
        for message in messages
    ]


def dropped_warning(medium: str) -> str:
    return (
        f"The server seems to have dropped the media: it counted as many prompt tokens without the {medium} as with "
        f"it. These scores are then those of a model that never got the {medium}."
    )
