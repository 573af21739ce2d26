"""Defines the choices that shape a release, which `--set` and Dagster's Launchpad can change."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field, ValidationError

from data_contracts.columns import MAX_CLIP_SECONDS
from data_contracts.contract import Medium, Value
from data_contracts.errors import UsageError, describe_invalid
from data_contracts.support.stored import Frozen

# The manifest records this number, so release ids depend on it. Raise it when the same source and recipe would give
# other rows or media than before. Caches do not need it: their keys hold a hash of the code.
RECIPE_VERSION = 2


class Recipe(Frozen):
    test_share: float | None = Field(default=None, ge=0.01, le=0.99, description="The share of each class to hold out")
    folds: int = Field(
        default=5, ge=2, le=20, description="The test side is one fold, and the training side has the others"
    )
    excerpt_seconds: float = Field(
        default=0, ge=0, le=MAX_CLIP_SECONDS, description="Longer recordings are cut to this length; 0 keeps them whole"
    )
    excerpt_strategy: Literal["start", "center", "even_windows"] = Field(
        default="start", description="Where to cut: start, center or even_windows"
    )
    excerpt_rate_hz: int = Field(default=0, ge=0, le=384_000, description="Resample to this rate; 0 keeps the source's")
    spectrogram_width: int = Field(default=512, ge=256, le=2048, description="In pixels")
    spectrogram_height: int = Field(default=384, ge=224, le=2048, description="In pixels")
    video: Literal["sound", "frame"] = Field(
        default="sound", description="What to take from a video: its sound, or the frame at each row's start"
    )

    def media_settings(self, medium: Medium) -> dict[str, Value]:
        """Return the settings that a build may change. `video` is not one, as it decides what the records are."""
        return self.model_dump(exclude={"test_share", "folds", "video"}) if medium == "audio" else {}

    def split_settings(self) -> dict[str, Value]:
        """Return the number of folds, and the test share unless the source fixes every side."""
        return self.model_dump(include={"test_share", "folds"}, exclude_none=True)

    def changed(self, changes: Mapping[str, object]) -> "Recipe":
        try:
            return Recipe.model_validate(self.model_dump() | dict(changes))
        except ValidationError as error:
            raise UsageError(f"The recipe is not valid: {describe_invalid(error)}.") from error
