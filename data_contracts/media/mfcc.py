"""Computes mel-frequency cepstral coefficients, the usual description of a call's timbre.

`cepstrum(band_power(sound))` is what `librosa.feature.mfcc` gives at 16 kHz, with 32 ms windows and 40 bands.
"""

import numpy as np
import soxr
from scipy.fft import dct

from data_contracts.media.audio import Sound
from data_contracts.media.features import Floats, mel_power

_BANDS = 40
_COEFFICIENTS = 20
_RANGE_DB = 80
_RATE = 16_000


def band_power(sound: Sound) -> Floats:
    """Return the mel spectrum at 16 kHz, so that a coefficient means the same at any original sample rate."""
    if sound.rate != _RATE:
        sound = Sound(soxr.resample(sound.samples, sound.rate, _RATE), _RATE)
    return mel_power(sound, window=512, hop=256, bands=_BANDS, max_hz=_RATE / 2)


def cepstrum(power: Floats) -> Floats:
    decibels = 10 * np.log10(np.maximum(power, 1e-10))
    # The transform that librosa calls. Importing `librosa.feature` for it would compile for half a minute.
    coefficients: Floats = dct(np.maximum(decibels, decibels.max() - _RANGE_DB), axis=0, norm="ortho")[:_COEFFICIENTS]
    return coefficients
