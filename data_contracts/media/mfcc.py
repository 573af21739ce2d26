"""Mel-frequency cepstral coefficients, the customary description of a call's timbre."""

import math

import numpy as np
import soxr
from scipy.fft import dct

from data_contracts.media.audio import Sound
from data_contracts.media.features import Floats, mel_power

_BANDS = 40
_RANGE_DB = 80
_RATE = 16_000


def mfcc(sound: Sound, count: int = 20, *, quietest_share: float = 1) -> Floats:
    """Coefficients by frames, as `librosa.feature.mfcc` gives them at 16 kHz with 32 ms windows and 40 bands.

    Every sound is brought to one rate, so that a coefficient means the same in all of them. `quietest_share`
    keeps only that share of the frames.
    """
    if sound.rate != _RATE:
        sound = Sound(soxr.resample(sound.samples, sound.rate, _RATE), _RATE)
    power = mel_power(sound, window=512, hop=256, bands=_BANDS, max_hz=_RATE / 2)
    if quietest_share < 1:
        # Before the floor is set, which would otherwise tell how loud the call was.
        power = power[:, np.argsort(power.sum(axis=0), kind="stable")[: math.ceil(quietest_share * power.shape[1])]]
    decibels = 10 * np.log10(np.maximum(power, 1e-10))
    # The transform that librosa calls. Importing `librosa.feature` for it would compile for half a minute.
    coefficients: Floats = dct(np.maximum(decibels, decibels.max() - _RANGE_DB), axis=0, norm="ortho")[:count]
    return coefficients
