"""Builds what the page shows of one row: what the model was given, and any sound with its spectrogram."""

import base64
import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from PIL.Image import Image

from data_contracts.errors import OpenFarmError
from data_contracts.media.audio import decode_audio, encode_wav
from data_contracts.media.images import decode_image, image_fingerprint
from data_contracts.media.spectrogram import render_spectrogram
from data_contracts.support import settings
from data_contracts.support.code_digest import code_digest
from data_contracts.support.console import say
from data_contracts.support.files import sha256, write_or_warn
from data_contracts.support.page import clip_url, picture_url
from evals.report.entries import Entry
from evals.scores.sentences import listed
from evals.tasks.media import sound_of
from evals.tasks.release_task import ReleaseTask
from evals.tasks.task import Example, Task

_SPECTROGRAM_SIZE = (400, 300)
_LONGEST_SIDE = {"spectrogram": max(_SPECTROGRAM_SIZE), "picture": 768}
_LEFT_OUT = "The sound or picture is left out, to keep this page small."


class CardPart(NamedTuple):
    kind: str
    """A `sound`, `spectrogram` or `picture` holds a data URL. A `prompt`, `input` or `note` holds text."""
    content: str
    role: str = ""

    @property
    def is_media(self) -> bool:
        return self.kind in ("sound", "spectrogram", "picture")


class _Given(NamedTuple):
    wav: bytes | None
    image: Image | None
    words: list[CardPart]


def exhibit(entry: Entry, row_id: str) -> list[CardPart]:
    assert entry.task is not None
    try:
        return list(_parts(entry, entry.task, entry.examples[row_id]))
    except (OpenFarmError, OSError) as error:
        # The error may name a path of this machine, so it stays out of the page.
        say(f"warning: row {row_id} cannot be shown: {error}")
        return [CardPart("note", "This row cannot be shown, as its media could not be read.")]


def exhibit_without_media(entry: Entry, row_id: str) -> list[CardPart]:
    """Return a row's prompt and a note that its media is left out, without decoding any."""
    if entry.kind == "chat" and isinstance(task := entry.task, ReleaseTask):
        from evals.chat.tasks import chat_task

        prompt = chat_task(task).prompt_text(entry.examples[row_id])
        return [CardPart("note", _LEFT_OUT), CardPart("prompt", prompt, "without its media")]
    return [CardPart("note", _LEFT_OUT)]


def _parts(entry: Entry, task: Task, example: Example) -> Iterator[CardPart]:
    asked = entry.run.plan.settings
    if file := "predictions" if asked.predictions else "embeddings" if asked.embeddings else None:
        note = f"The {file} came from a file, so what the model was given is not known."
        given = _Given(None, None, [])
    elif entry.model == "baseline/majority":
        note, given = "This baseline is given nothing of the row.", _Given(None, None, [])
    else:
        given = _sent(task, example) if entry.kind == "chat" else _handed(task, example)
        note = _sentence(entry, task, given)
    yield CardPart("note", note)
    yield from _media(task, example, given)
    yield from given.words
    if file and task.medium == "table":
        yield from (part._replace(role="The row") for part in _handed(task, example).words)


def _sent(task: Task, example: Example) -> _Given:
    from evals.chat.replies import parts_of
    from evals.chat.tasks import chat_task

    wav, image, words = None, None, []
    for message in chat_task(task).messages(example):
        for part in parts_of(message):
            if part["type"] == "input_audio":
                wav = base64.b64decode(part["input_audio"]["data"])
            elif part["type"] == "image_url":
                image = decode_image(base64.b64decode(part["image_url"]["url"].partition(",")[2]))
            else:
                words.append(CardPart("prompt", part["text"], message["role"]))
    return _Given(wav, image, words)


def _handed(task: Task, example: Example) -> _Given:
    inputs = task.inputs(example)
    sound, fields = sound_of(inputs), "\n".join(f"{name}: {value}" for name, value in inputs.fields.items())
    words = [CardPart("input", text, role) for role, text in (("Text", inputs.text), ("Fields", fields)) if text]
    return _Given(encode_wav(sound) if sound else None, inputs.image, words)


def _sentence(entry: Entry, task: Task, given: _Given) -> str:
    offered = {"the sound": given.wav, "the spectrogram" if task.medium == "audio" else "the picture": given.image}
    names = [name for name, content in offered.items() if content is not None]
    names += dict.fromkeys(
        "the prompt" if part.kind == "prompt" else f"the {part.role.lower()}" for part in given.words
    )
    # An encoder takes the one part that it was made for.
    verb = "offered" if entry.kind == "probe" and len(names) > 1 else "given"
    text = f"The model was {verb} {listed(names, 'and') if names else 'nothing of the row'}."
    withheld = [name for name, content in offered.items() if content is None and task.medium == "audio"]
    withheld += ["the picture"] if task.medium == "image" and given.image is None else []
    return f"{text} It was not given {listed(withheld, 'or')}." if withheld else text


def _media(task: Task, example: Example, given: _Given) -> Iterator[CardPart]:
    """Yield the row's sound and picture: as the model got them, or else as the release stores them."""
    kind, column = ("spectrogram", "spectrogram") if task.medium == "audio" else ("picture", "image")
    if wav := given.wav or (example.row.media("audio") if example.row else None):
        yield _cached("sound", sha256(wav), lambda: clip_url(wav))
    side = _LONGEST_SIDE[kind]
    if (image := given.image) is not None:
        yield _cached(kind, image_fingerprint(image), lambda: picture_url(image, side))
    elif example.row and (stored := example.row.media(column)):
        yield _cached(kind, sha256(stored), lambda: picture_url(decode_image(stored), side))
    elif wav:
        sound = decode_audio(wav)
        max_hz = task.contract.max_frequency_hz if isinstance(task, ReleaseTask) else sound.rate // 2
        yield CardPart(kind, picture_url(decode_image(render_spectrogram(sound, max_hz, _SPECTROGRAM_SIZE)), side))


def _cached(kind: str, content_hash: str, encode: Callable[[], str]) -> CardPart:
    """Encode a sound or picture once for all runs and reports, as that is most of the work on a page."""
    code = code_digest(__name__, "data_contracts.support.page", "data_contracts.media")
    path = settings.home() / "cache" / "reports" / f"{sha256(f'{code} {kind} {content_hash}')[:32]}.json"
    with suppress(OSError, ValueError):
        return CardPart(kind, json.loads(path.read_bytes()))
    url = encode()
    write_or_warn(path, json.dumps(url).encode(), "every report will encode its sounds and pictures again")
    return CardPart(kind, url)
