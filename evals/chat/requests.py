"""Describes the requests that a run is about to make: their number, their words and the hash of those."""

import hashlib
from collections.abc import Sequence

from data_contracts.errors import OpenFarmError
from data_contracts.support.console import say
from evals.chat.endpoints import is_local
from evals.chat.replies import Message, Reply, parts_of
from evals.chat.tasks import chat_task
from evals.runs.results import RunSettings
from evals.runs.rollouts import Rollout
from evals.scores.sentences import counted
from evals.tasks.hosted_models import AUDIO_MODELS, is_default
from evals.tasks.task import Task

_ANY_REPLY = Reply("<explanation>.</explanation><answer>.</answer>")


def prompts_hash(tasks: Sequence[Task]) -> str:
    """Hash the words of every row's prompt, and of the judge's. The dataset's revision fixes the media."""
    digest = hashlib.sha256()
    for chat in map(chat_task, tasks):
        examples = sorted(chat.task.examples(), key=lambda example: example.id)
        for text in (*map(chat.prompt_text, examples), chat.mark(examples[0], _ANY_REPLY).judge_prompt or ""):
            digest.update(text.encode() + b"\0")
    return digest.hexdigest()


def count_requests(settings: RunSettings, rollouts: Sequence[Rollout]) -> tuple[int, str]:
    """Return how many requests may go to another machine, the judge's included, and a description of them all."""
    url = str(settings.base_url)
    replies = sum(not rollout.has_reply for rollout in rollouts)
    medium = media_to_check(rollouts[0].task) if replies else None
    asked = replies + bool(medium)
    remote = 0 if is_local(url) else asked
    description = f"{counted(asked, 'request')} to {settings.model} at {url}"
    if medium:
        description += f" (one checks that it gets the {medium})"
    if rollouts and (judge := chat_task(rollouts[0].task).judge):
        url = judge.base_url if judge.model else url
        remote += 0 if is_local(url) else len(rollouts)
        description += f", and up to {len(rollouts):,} to the judge {judge.model or settings.model} at {url}"
    return remote, description


def check_takes_audio(settings: RunSettings, *, is_dry_run: bool, was_named: bool) -> None:
    """Refuse to send sound to a default model. A local server that the user named may answer to any name."""
    if not is_default(settings.model):
        return
    message = (
        f"{settings.model} takes no audio, and this task sends it. Name a model that does with -m, such as "
        f'{AUDIO_MODELS}. Or send spectrograms, with "modality": "vision" in -a.'
    )
    if not (is_dry_run or (was_named and is_local(str(settings.base_url)))):
        raise OpenFarmError(message)
    say(f"warning: {message}")


def readable_prompt(rollout: Rollout) -> str:
    return "\n\n".join(map(_readable, chat_task(rollout.task).messages(rollout.example)))


def _readable(message: Message) -> str:
    lines = [f"[{message['role']}]"]
    for part in parts_of(message):
        if part["type"] == "text":
            lines.append(part["text"])
        elif part["type"] == "input_audio":
            lines.append(f"[WAV audio, {len(part['input_audio']['data']) * 3 // 4000:,} kB]")
        else:
            lines.append(f"[JPEG image, {len(part['image_url']['url']) * 3 // 4000:,} kB]")
    return "\n".join(lines)


def media_to_check(task: Task) -> str | None:
    """Return the medium to check for. If both are sent it is the sound, which many models do not take."""
    return "sound" if task.shows_sound else "picture" if task.shows_picture else None
