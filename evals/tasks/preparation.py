"""Says how a release's rows were made and what a model is given of them, so that new inputs can be made alike."""

import math
from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from data_contracts.contract import Column, Medium, Value
from data_contracts.support.stored import Frozen

Strategy = Literal["start", "center", "even_windows"]


class Clipping(Frozen):
    """This says how a task cuts and pads a stored sound. A length of 0 or less turns that step off."""

    pad_seconds: float = 0
    limit_seconds: float = 0
    strategy: Strategy = "start"
    pad_was_asked: bool = False


class MediaRecipe(Frozen):
    """These are the settings of a release's recipe that shape its media."""

    excerpt_seconds: float = 0
    excerpt_strategy: Strategy = "start"
    excerpt_rate_hz: int = 0
    spectrogram_width: int = 512
    spectrogram_height: int = 384
    max_frequency_hz: int
    black_value: float | None = Field(default=None, description="The scale of pictures that had more than 8 bits")
    white_value: float | None = None

    @property
    def spectrogram_size(self) -> tuple[int, int]:
        return self.spectrogram_width, self.spectrogram_height


class Preparation(Frozen):
    medium: Medium
    recipe: MediaRecipe
    clipping: Clipping
    shows_sound: bool
    shows_picture: bool
    fields: tuple[Column, ...]

    def shown_fields(self, values: Mapping[str, Value]) -> dict[str, Value]:
        return {column.name: values[column.name] for column in self.fields if not _is_blank(values.get(column.name))}

    def visible_settings(self) -> dict[str, object]:
        """Return the settings of the recipe that change what a model is given."""
        names = {"black_value", "white_value"} if self.medium == "image" and self.shows_picture else set()
        if self.medium == "audio" and (self.shows_sound or self.shows_picture):
            names |= {"excerpt_seconds", "excerpt_rate_hz"}
            names |= {"excerpt_strategy"} if self.recipe.excerpt_seconds else set()
            names |= {"spectrogram_width", "spectrogram_height", "max_frequency_hz"} if self.shows_picture else set()
        return self.recipe.model_dump(include=names)


def _is_blank(value: Value) -> bool:
    if isinstance(value, str):
        return value.strip().lower() in ("", "nan")
    return value is None or math.isnan(value)
