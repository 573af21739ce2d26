"""A row's sound and picture as a model gets them."""

import base64
from typing import Any

import numpy as np
from PIL.Image import Image

from data_contracts.errors import MediaError
from data_contracts.media.audio import ClipStrategy, Sound, clip_windows, decode_audio, encode_wav, pad
from data_contracts.media.images import decode_image, encode_jpeg
from data_contracts.media.spectrogram import DEFAULT_SIZE, render_spectrogram
from data_contracts.releases.release import Release
from evals.tasks.input import Input
from evals.tasks.task import Example


def sound_of(given: Input) -> Sound | None:
    return None if given.sound is None or given.sample_rate_hz is None else Sound(given.sound, given.sample_rate_hz)


def without_padding(sound: Sound) -> Sound:
    heard = sound.samples != 0
    return Sound(sound.samples[heard.argmax() : len(heard) - heard[::-1].argmax()], sound.rate)


def stored_image(example: Example) -> Image:
    return decode_image(stored(example, "image"))


def stored(example: Example, column: str) -> bytes:
    data = example.row.media(column) if example.row else None
    if data is None:
        raise MediaError(f"row {example.id} has no {column}")
    return data


def prepare_sound(original: Sound, limit_seconds: float, strategy: ClipStrategy, pad_seconds: float) -> Sound:
    """Clip, then pad, but never beyond the limit. A limit or padding of 0 or less is off."""
    limit = max(1, int(limit_seconds * original.rate)) if limit_seconds > 0 else 0
    windows = clip_windows(len(original.samples), limit, strategy)
    clipped = np.concatenate([original.samples[start : start + count] for start, count in windows])
    return pad(Sound(clipped, original.rate), min(pad_seconds, limit_seconds) if limit else pad_seconds)


def spectrogram_size(release: Release) -> tuple[int, int]:
    recipe = release.manifest.recipe if release.manifest else {}
    width, height = recipe.get("spectrogram_width"), recipe.get("spectrogram_height")
    return int(width or DEFAULT_SIZE[0]), int(height or DEFAULT_SIZE[1])


def sound_inputs(
    example: Example,
    *,
    with_sound: bool,
    with_picture: bool,
    limit_seconds: float,
    strategy: ClipStrategy,
    pad_seconds: float,
    pad_was_asked: bool,
    max_hz: int,
    size: tuple[int, int],
) -> Input:
    picture = example.row.media("spectrogram") if with_picture and example.row else None
    may_change = limit_seconds > 0 or pad_was_asked
    if picture and not (with_sound or may_change):
        return Input(image=decode_image(picture))
    original = decode_audio(stored(example, "audio"))
    sound = prepare_sound(original, limit_seconds, strategy, pad_seconds)
    growth = len(sound.samples) - len(original.samples)
    image = decode_image(picture) if picture else None
    # The silence that a task adds by default hides nothing, so the stored picture still shows the whole call.
    has_changed = growth < 0 or (growth > 0 and pad_was_asked)
    # Beside pictures of ours, one of another size, such as the authors' own, would tell that its clip was not cut.
    if with_picture and (image is None or has_changed or (may_change and image.size != size)):
        image = decode_image(render_spectrogram(sound, max_hz, size))
    return Input(sound.samples, sound.rate, image) if with_sound else Input(image=image)


def media_parts(inputs: Input) -> list[dict[str, Any]]:
    """The parts of a chat message, sound first."""
    parts: list[dict[str, Any]] = []
    if sound := sound_of(inputs):
        wav = base64.b64encode(encode_wav(sound)).decode()
        parts.append({"type": "input_audio", "input_audio": {"data": wav, "format": "wav"}})
    if inputs.image is not None:
        jpeg = base64.b64encode(encode_jpeg(inputs.image)).decode()
        parts.append({"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{jpeg}"}})
    return parts
