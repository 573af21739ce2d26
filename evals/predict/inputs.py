"""Prepares a new file as a release's row was prepared, and makes of it what the model is given."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from data_contracts.contract import Value
from data_contracts.errors import MediaError
from data_contracts.media.audio import encode_wav, open_recording
from data_contracts.media.clips import Clip, Excerpting, TooLong, cut_clip
from data_contracts.media.deep_images import DeepImage
from data_contracts.media.images import read_image, storable_image
from data_contracts.media.spectrogram import render_spectrogram
from evals.predict.items import Item
from evals.tasks.input import Input
from evals.tasks.media import media_inputs
from evals.tasks.preparation import MediaRecipe, Preparation


class Prepared(NamedTuple):
    given: Input
    span: tuple[float, float] | None = None


def prepare(item: Item, preparation: Preparation, window: float | None) -> Iterator[Prepared]:
    """Yield the item's input, or that of each window of its sound in turn."""
    recipe = preparation.recipe
    if item.file is None:
        yield Prepared(_given(preparation, lambda column: None, item.values))
    elif preparation.medium == "image":
        yield Prepared(_given(preparation, {"image": _stored_picture(item.file.read_bytes(), recipe)}.get, item.values))
    else:
        excerpting = Excerpting(recipe.excerpt_seconds, recipe.excerpt_strategy, recipe.excerpt_rate_hz)
        with open_recording(item.file) as recording:
            seconds = recording.frames / recording.rate
            for span in _windows(seconds, window) if window else [None]:
                try:
                    clip = cut_clip(recording, excerpting, span)
                except TooLong as error:
                    raise MediaError(f"{error}: cut it with a shorter --window") from error
                values = item.values | clip.values if preparation.fields else {}
                yield Prepared(_given(preparation, _stored_sound(clip, preparation).get, values), span or (0, seconds))


def _windows(seconds: float, window: float) -> Iterator[tuple[float, float]]:
    """Yield spans that follow each other. A remainder of less than a tenth of a window joins the last."""
    count = max(1, math.ceil(seconds / window - 0.1))
    return ((number * window, (number + 1) * window if number + 1 < count else seconds) for number in range(count))


def _stored_sound(clip: Clip, preparation: Preparation) -> dict[str, bytes]:
    stored, recipe = {"audio": encode_wav(clip.sound)}, preparation.recipe
    if preparation.shows_picture:
        stored["spectrogram"] = render_spectrogram(clip.sound, recipe.max_frequency_hz, recipe.spectrogram_size)
    return stored


def _stored_picture(data: bytes, recipe: MediaRecipe) -> bytes:
    if isinstance(image := read_image(data), DeepImage):
        if recipe.black_value is None or recipe.white_value is None:
            raise MediaError("it has more than 8 bits, and the model's dataset records no scale for such pictures")
        image = image.shown((recipe.black_value, recipe.white_value))
    return storable_image(data, image)


def _given(preparation: Preparation, stored: Callable[[str], bytes | None], values: Mapping[str, Value]) -> Input:
    media = media_inputs(preparation, stored) if preparation.shows_sound or preparation.shows_picture else Input()
    return replace(media, fields=preparation.shown_fields(values))
