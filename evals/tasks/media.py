"""Decodes a row's sound and picture as a model gets them."""

import numpy as np
from PIL.Image import Image

from data_contracts.errors import MediaError
from data_contracts.media.audio import Sound, clip_windows, decode_audio, pad
from data_contracts.media.images import decode_image
from data_contracts.media.spectrogram import DEFAULT_SIZE, render_spectrogram
from evals.tasks.input import Input
from evals.tasks.labelling import Clipping, LabellingTask
from evals.tasks.task import Example


def sound_of(given: Input) -> Sound | None:
    return None if given.sound is None or given.sample_rate_hz is None else Sound(given.sound, given.sample_rate_hz)


def without_padding(sound: Sound) -> Sound:
    heard = sound.samples != 0
    return Sound(sound.samples[heard.argmax() : len(heard) - heard[::-1].argmax()], sound.rate)


def stored_image(example: Example) -> Image:
    return decode_image(_stored(example, "image"))


def _stored(example: Example, column: str) -> bytes:
    data = example.row.media(column) if example.row else None
    if data is None:
        raise MediaError(f"row {example.id} has no {column}")
    return data


def sound_inputs(task: LabellingTask, example: Example) -> Input:
    """Return a row's sound, its spectrogram or both, cut and padded as the task says."""
    picture = example.row.media("spectrogram") if task.shows_picture and example.row else None
    image = decode_image(picture) if picture else None
    pad_was_asked = task.args.target_pad_seconds is not None
    may_change = task.clipping.limit_seconds > 0 or pad_was_asked
    if image and not (task.shows_sound or may_change):
        return Input(image=image)
    original = decode_audio(_stored(example, "audio"))
    sound = _cut_and_padded(original, task.clipping)
    growth = len(sound.samples) - len(original.samples)
    # The silence that a task adds by default hides nothing, so the stored picture still shows the whole call.
    has_changed = growth < 0 or (growth > 0 and pad_was_asked)
    recipe = task.release.manifest.recipe if task.release.manifest else {}
    size = (
        int(recipe.get("spectrogram_width") or DEFAULT_SIZE[0]),
        int(recipe.get("spectrogram_height") or DEFAULT_SIZE[1]),
    )
    # Beside pictures of ours, one of another size, such as the authors', would tell that its clip was not cut.
    if task.shows_picture and (image is None or has_changed or (may_change and image.size != size)):
        image = decode_image(render_spectrogram(sound, task.contract.max_frequency_hz, size))
    return Input(sound.samples, sound.rate, image) if task.shows_sound else Input(image=image)


def _cut_and_padded(original: Sound, clipping: Clipping) -> Sound:
    """Cut the sound to the limit, and then pad it, but never beyond that limit."""
    limit_seconds, pad_seconds = clipping.limit_seconds, clipping.pad_seconds
    limit = max(1, int(limit_seconds * original.rate)) if limit_seconds > 0 else 0
    windows = clip_windows(len(original.samples), limit, clipping.strategy)
    clipped = np.concatenate([original.samples[start : start + count] for start, count in windows])
    return pad(Sound(clipped, original.rate), min(pad_seconds, limit_seconds) if limit else pad_seconds)
