"""Scales pictures of more than 8 bits a channel, such as a thermal camera's, so that they can be shown."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from data_contracts.errors import MediaError
from data_contracts.support.files import sha256

Scale = tuple[float, float]
"""Holds the values that become black and white."""

_FEWEST_LEVELS_TO_JUDGE = 16


@dataclass(frozen=True)
class DeepImage:
    values: NDArray[np.float64]
    """Holds rows by columns by one or three channels, with NaN where a pixel has no value."""

    def own_scale(self) -> Scale:
        """Return the lowest and highest value, leaving out far outliers such as dead pixels or a fill of -9999."""
        levels = np.unique(self.values[np.isfinite(self.values)])
        if not len(levels):
            raise MediaError("none of its pixels is a number")
        if len(levels) >= _FEWEST_LEVELS_TO_JUDGE:
            # Judge by distinct values and not by pixels, so that a small warm animal counts and a wide fill does not.
            few = max(2, len(levels) // 200)
            low, high = levels[few], levels[-1 - few]
            reach = 3 * (high - low)
            levels = levels[(levels >= low - reach) & (levels <= high + reach)]
        return float(levels[0]), float(levels[-1])

    def shown(self, scale: Scale) -> Image.Image:
        """Return the picture in 8-bit RGB, with black for a pixel that has no value."""
        low, high = scale
        shares = (self.values - low) / (high - low) if high > low else np.sign(self.values - low) + 0.5
        pixels = np.rint(np.nan_to_num(np.clip(shares, 0, 1)) * 255).astype(np.uint8)
        return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels).convert("RGB")

    def fingerprint(self) -> str:
        """Return a hash of the original values, which stays the same when other pictures change the scale."""
        return sha256(f"{self.values.shape}:".encode() + np.where(np.isnan(self.values), np.nan, self.values).tobytes())


def from_samples(samples: NDArray[np.number], has_alpha: bool, no_data: float | None = None) -> DeepImage | Image.Image:
    """Make a picture from rows by columns by channels. It is an 8-bit one if its values are 8-bit ones times 257."""
    colours = samples[..., : 3 if samples.shape[2] >= 3 else 1]
    is_opaque = not has_alpha or samples[..., -1].min() == 65535
    if samples.dtype == np.uint16 and is_opaque and not (colours % 257).any():
        pixels = (colours // 257).astype(np.uint8)
        return Image.fromarray(pixels if pixels.shape[2] == 3 else pixels[..., 0]).convert("RGB")
    values = colours.astype(np.float64)
    if has_alpha:
        values[samples[..., -1] == 0] = np.nan
    values[values == no_data] = np.nan
    return DeepImage(values)
