"""Mel-frequency cepstral coefficients, the customary description of a call's timbre."""

import numpy as np
import soxr
from scipy.fft import dct

from data_contracts.media.audio import Sound
from data_contracts.media.features import Floats, mel_power

_BANDS = 40
_RANGE_DB = 80
_RATE = 16_000


def mfcc(sound: Sound, count: int = 20) -> Floats:
    """Coefficients by frames, as `librosa.feature.mfcc` gives them at 16 kHz with 32 ms windows and 40 bands.

    Every sound is brought to one rate, so that a coefficient means the same in all of them.
    """
    if sound.rate != _RATE:
        sound = Sound(soxr.resample(sound.samples, sound.rate, _RATE), _RATE)
    power = mel_power(sound, window=512, hop=256, bands=_BANDS, max_hz=_RATE / 2)
    decibels = 10 * np.log10(np.maximum(power, 1e-10))
    # The transform that librosa calls. Importing `librosa.feature` for it would compile for half a minute.
    coefficients: Floats = dct(np.maximum(decibels, decibels.max() - _RANGE_DB), axis=0, norm="ortho")[:count]
    return coefficients
