"""Defines what a model is given about one row."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # `import evals` must stay instant
    import numpy as np
    from numpy.typing import NDArray
    from PIL.Image import Image


@dataclass(frozen=True, eq=False)
class Input:
    """Each part is None or empty where the task shows none. It never holds a label, a group or a file name."""

    sound: NDArray[np.float32] | None = None
    """The sound is mono, with full scale at 1."""
    sample_rate_hz: int | None = None
    image: Image | None = None
    """This is the picture, or the spectrogram of a sound, in RGB."""
    text: str | None = None
    fields: dict[str, str | int | float | bool | None] = field(default_factory=dict)
    """These are the row's values in the columns that a model may see."""
