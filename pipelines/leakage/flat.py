"""Silence and pictures of one colour, which any two animals could have in common."""

import numpy as np
from PIL.Image import Image

FLAT_LEVELS = 2
"""Steps of an 8-bit colour, or of a 16-bit sample to either side."""


def is_flat_picture(image: Image) -> bool:
    return bool(np.ptp(np.asarray(image), axis=(0, 1)).max() <= FLAT_LEVELS)
