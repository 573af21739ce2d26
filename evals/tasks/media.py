"""Decodes a row's sound and picture as a model gets them."""

from collections.abc import Callable

import numpy as np

from data_contracts.errors import MediaError
from data_contracts.media.audio import Sound, clip_windows, decode_audio, pad
from data_contracts.media.images import decode_image
from data_contracts.media.spectrogram import render_spectrogram
from evals.tasks.input import Input
from evals.tasks.preparation import Clipping, Preparation


def sound_of(given: Input) -> Sound | None:
    return None if given.sound is None or given.sample_rate_hz is None else Sound(given.sound, given.sample_rate_hz)


def without_padding(sound: Sound) -> Sound:
    heard = sound.samples != 0
    return Sound(sound.samples[heard.argmax() : len(heard) - heard[::-1].argmax()], sound.rate)


def media_inputs(preparation: Preparation, stored: Callable[[str], bytes | None]) -> Input:
    """Return the sound or picture that a model is given. `stored` gives the file in one of a row's media columns."""
    if preparation.medium == "image":
        return Input(image=decode_image(_required(stored, "image")))
    clipping, size = preparation.clipping, preparation.recipe.spectrogram_size
    picture = stored("spectrogram") if preparation.shows_picture else None
    image = decode_image(picture) if picture else None
    may_change = clipping.limit_seconds > 0 or clipping.pad_was_asked
    if image and not (preparation.shows_sound or may_change):
        return Input(image=image)
    original = decode_audio(_required(stored, "audio"))
    sound = _cut_and_padded(original, clipping)
    growth = len(sound.samples) - len(original.samples)
    # The silence that a task adds by default hides nothing, so the stored picture still shows the whole call.
    has_changed = growth < 0 or (growth > 0 and clipping.pad_was_asked)
    # Beside pictures of ours, one of another size, such as the authors', would tell that its clip was not cut.
    if preparation.shows_picture and (image is None or has_changed or (may_change and image.size != size)):
        image = decode_image(render_spectrogram(sound, preparation.recipe.max_frequency_hz, size))
    return Input(sound.samples, sound.rate, image) if preparation.shows_sound else Input(image=image)


def _required(stored: Callable[[str], bytes | None], column: str) -> bytes:
    if (data := stored(column)) is None:
        raise MediaError(f"a row has no {column}")
    return data


def _cut_and_padded(original: Sound, clipping: Clipping) -> Sound:
    """Cut the sound to the limit, and then pad it, but never beyond that limit."""
    limit_seconds, pad_seconds = clipping.limit_seconds, clipping.pad_seconds
    limit = max(1, int(limit_seconds * original.rate)) if limit_seconds > 0 else 0
    windows = clip_windows(len(original.samples), limit, clipping.strategy)
    clipped = np.concatenate([original.samples[start : start + count] for start, count in windows])
    return pad(Sound(clipped, original.rate), min(pad_seconds, limit_seconds) if limit else pad_seconds)
