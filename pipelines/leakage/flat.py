"""Decides what is silent or of one colour. Any two animals could have that in common, so it joins no groups."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from data_contracts.contract import Value

FLAT_LEVELS = 2
"""A flat picture varies by at most this many steps of 8 bits, and silence by this many of 16 bits to either side."""
_SAMPLE_LEVELS = 2**15


def is_flat_picture(image: Image) -> bool:
    return bool(np.ptp(np.asarray(image), axis=(0, 1)).max() <= FLAT_LEVELS)


def is_silent(samples: NDArray[np.floating]) -> bool:
    """Return whether samples, with full scale at 1, stay within `FLAT_LEVELS` of one level, which need not be zero."""
    return bool(np.ptp(samples) * _SAMPLE_LEVELS <= 2 * FLAT_LEVELS)


def is_silent_row(values: Mapping[str, Value]) -> bool:
    """Return whether a clip is silent, judging by the measurements in its row so that it need not be decoded."""
    peak, rms = float(values["peak_abs_amplitude"] or 0), float(values["rms_energy"] or 0)
    variation = peak - rms if values["zero_crossing_rate"] == 0 else peak
    return round(variation * _SAMPLE_LEVELS) <= FLAT_LEVELS
