"""Makes and compares the signatures of pictures.

A picture is reduced to a small grey thumbnail. Keys name the strongest of its cosine coefficients, and a pair is
confirmed on the thumbnails' detail, since the broad light and shade of two different pictures often agree.
"""

import hashlib

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pipelines.leakage.near_copies.signature import Signature, make_marks

MIN_SIDE_PX = 16
MIN_CORRELATION = 0.9

_SIDE = 32
_STEPS_PER_GREY = 64
_MIN_DETAIL_GREYS = 0.25
_MAX_DIFFERENCE_GREYS = 4
_MAX_DIFFERENCE_OF_CONTRAST = 0.4

_ORDERS = np.arange(16)
_COSINES = np.rint(1024 * np.cos(np.pi * _ORDERS[:, None] * (np.arange(_SIDE) + 0.5) / _SIDE)).astype(np.int64)
_FREQUENCY = np.hypot(_ORDERS[:, None], _ORDERS).ravel()
# A photograph's coefficients fall with frequency. These weights level them, and drop what different pictures often
# share: the broadest shading, and all that runs straight across, like a horizon or a frame.
_IS_DETAIL = (_FREQUENCY > 2) & (_FREQUENCY < 16) & (np.outer(_ORDERS, _ORDERS).ravel() > 0)
_WEIGHTS = np.rint(16 * _FREQUENCY * _IS_DETAIL).astype(np.int64)
_COARSE = np.flatnonzero(_IS_DETAIL & (_FREQUENCY < 10)).tolist()

_KEYS, _GROUPS, _GROUP_SIZE = 64, 6, 8


def _draw_groups() -> NDArray[np.intp]:
    """Return groups of coarse coefficients for each key, shuffled by a hash so that no library can change them."""
    shuffles = [sorted(_COARSE, key=lambda at: hashlib.sha256(bytes([key, at])).digest()) for key in range(_KEYS)]
    return np.array(shuffles)[:, : _GROUPS * _GROUP_SIZE].reshape(_KEYS, _GROUPS, _GROUP_SIZE)


_KEY_GROUPS = _draw_groups()


def image_signature(image: Image.Image) -> bytes | None:
    """Return a picture's signature, or None if it is too small or flat to judge."""
    if min(image.size) < MIN_SIDE_PX:
        return None
    small = image.convert("L").convert("F").resize((_SIDE, _SIDE), Image.Resampling.BILINEAR)
    thumbnail = np.rint(np.asarray(small) * _STEPS_PER_GREY).astype(np.int16)
    if np.diff(np.diff(thumbnail.astype(np.int64), axis=0), axis=1).std() < _MIN_DETAIL_GREYS * _STEPS_PER_GREY:
        return None
    detail = _detail(thumbnail)
    groups = detail[_KEY_GROUPS]
    strongest = np.abs(groups).argmax(axis=-1)
    digits = 2 * strongest + (np.take_along_axis(groups, strongest[..., None], axis=-1)[..., 0] > 0)
    return Signature(make_marks(digits, 2 * _GROUP_SIZE, detail[_COARSE[:64]] > 0), thumbnail.ravel()).to_bytes()


def picture_similarity(first: Signature, second: Signature) -> float | None:
    """Return the correlation of two pictures' detail if they are near copies, and else None."""
    a, b = (_detail(signature.content).astype(np.float64) for signature in (first, second))
    covariance, scale = (a * b).sum(), np.sqrt((a * a).sum() * (b * b).sum())
    if covariance <= MIN_CORRELATION * scale:
        return None
    # Two animals before one backdrop, or two plots in one frame, correlate well and still differ somewhere.
    a, b = (signature.content - signature.content.mean() for signature in (first, second))
    contrast = (a.std() + b.std()) / 2
    difference = np.abs(a / a.std() - b / b.std()).max() * contrast
    allowed = max(_MAX_DIFFERENCE_GREYS * _STEPS_PER_GREY, _MAX_DIFFERENCE_OF_CONTRAST * contrast)
    return float(covariance / scale) if difference <= allowed else None


def _detail(thumbnail: NDArray[np.int16]) -> NDArray[np.int64]:
    """Return the weighted cosine coefficients, in integers so that they are the same on every machine."""
    coefficients = _COSINES @ thumbnail.reshape(_SIDE, _SIDE).astype(np.int64) @ _COSINES.T
    detail: NDArray[np.int64] = coefficients.ravel() * _WEIGHTS
    return detail
