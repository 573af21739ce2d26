"""Embeds a sound of any length with an encoder that takes only so much at a time."""

import math
from collections.abc import Callable

import numpy as np
import soxr

from data_contracts.media.audio import Samples, Sound
from evals.models.probe import Embedding

_LONGEST_WINDOW_S, _SHORTEST_WINDOW_S = 20, 0.05


def mean_over_windows(embed: Callable[[Samples], Embedding], sound: Sound, rate: int, longest: int | None) -> Embedding:
    """Return the mean embedding of equal windows at this rate, so that none of the sound is lost.

    `longest` is the most samples that the encoder takes, or None if it states no limit.
    """
    samples = sound.samples if sound.rate == rate else soxr.resample(sound.samples, sound.rate, rate)
    windows = np.array_split(samples, max(1, math.ceil(len(samples) / (longest or _LONGEST_WINDOW_S * rate))))
    found = [embed(np.pad(window, (0, max(0, int(_SHORTEST_WINDOW_S * rate) - len(window))))) for window in windows]
    return {layer: np.mean([embedding[layer] for embedding in found], axis=0) for layer in found[0]}
