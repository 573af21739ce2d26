"""Measurements of a sound. librosa makes the filters, and NumPy applies them: librosa's own transforms compile for
half a minute on first use.
"""

import math
import warnings
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from data_contracts.media.audio import Sound
from data_contracts.support.library_cache import computed_once

Floats = NDArray[np.float64]

_SAMPLES_PER_BLOCK = 2**15
_SLOW_PRIME = 100
_COARSE_BANDS = 64
_STANDS_OUT = 10


def magnitudes(sound: Sound) -> Floats:
    """`abs(rfft(samples))`, in about half the time for a length with a large prime factor, as most have."""
    samples, length = sound.samples.astype(np.float64), len(sound.samples)
    columns = _largest_prime_factor(length)
    rows = length // columns
    if columns < _SLOW_PRIME or rows == 1 or rows % columns == 0:
        return np.abs(np.fft.rfft(samples))
    # The prime-factor algorithm: a transform of coprime sizes is one in two dimensions, with its indices permuted.
    grid = samples.take(np.add.outer(np.arange(rows) * columns, np.arange(columns) * rows), mode="wrap")
    spectrum: Floats = np.abs(np.fft.fft(np.fft.rfft(grid, axis=0), axis=1))
    bins = np.arange(length // 2 + 1)
    bins = np.where(bins % rows > rows // 2, length - bins, bins)
    return spectrum[bins % rows, bins % columns]


def _largest_prime_factor(number: int) -> int:
    factor = 2
    while factor * factor <= number:
        if number % factor:
            factor += 1
        else:
            number //= factor
    return number


def is_mostly_above(spectrum: Floats, share: float) -> bool:
    """Whether a call stands out above that share of the spectrum, with nothing like it below. Hiss is no call."""
    width = len(spectrum) // _COARSE_BANDS
    if share >= 1 or width < 2:
        return False
    bands = np.square(spectrum[1:][: (len(spectrum) - 1) // width * width]).reshape(-1, width).sum(axis=1)
    edge = math.ceil(share * len(spectrum) / width)
    # The lowest band holds rumble, which may well be louder than the call.
    below, above = bands[min(1, edge - 1) : edge], bands[edge:]
    return len(above) > 0 and bool(above.max() > _STANDS_OUT * below.max())


def sound_features(sound: Sound, spectrum: Floats | None = None) -> dict[str, float]:
    """Rounded, so that the last bits of another machine's arithmetic do not change a release.

    `spectrum` saves computing `magnitudes` again.
    """
    samples = sound.samples.astype(np.float64)
    spectrum = magnitudes(sound) if spectrum is None else spectrum
    total = spectrum.sum()
    centroid = (spectrum * np.fft.rfftfreq(len(samples), 1 / sound.rate)).sum() / total if total else 0
    negative = np.signbit(samples)
    crossings = np.count_nonzero(negative[1:] != negative[:-1])
    return {
        "duration_sec": round(sound.seconds, 6),
        "rms_energy": round(math.sqrt(np.square(samples).mean()), 7),
        "peak_abs_amplitude": round(float(np.abs(samples).max()), 7),
        "zero_crossing_rate": round(int(crossings) / max(1, len(samples) - 1), 7),
        "spectral_centroid_hz": round(float(centroid), 3),
    }


@lru_cache(maxsize=16)
def mel_edges(bands: int, max_hz: float) -> Floats:
    """In hertz: 0, the centre of each band, and `max_hz`."""

    def compute() -> bytes:
        import librosa

        return librosa.mel_frequencies(bands + 2, fmax=max_hz).tobytes()

    return np.frombuffer(computed_once("librosa", f"mel edges {bands} {max_hz}", compute))


def mel_power(sound: Sound, *, window: int, hop: int, bands: int, max_hz: float) -> Floats:
    """Bands by frames, as `librosa.feature.melspectrogram` gives them. Bands above half the rate are zero."""
    frames = sliding_window_view(np.pad(sound.samples.astype(np.float64), window // 2), window)[::hop]
    taper, bins, weights, starts = _filter_bank(sound.rate, window, bands, max_hz)
    power = np.empty((len(frames), bands))
    step, used = max(1, _SAMPLES_PER_BLOCK // window), 2 * (bins.max() + 1)
    for first in range(0, len(frames), step):
        parts = np.fft.rfft(frames[first : first + step] * taper).view(np.float64)  # real and imaginary in turn
        np.square(parts, out=parts)
        # Sparse sums beat a matrix product here, and keep BLAS and its threads out of the result.
        weighted = (parts[:, 0:used:2] + parts[:, 1:used:2]).take(bins, axis=1)
        weighted *= weights
        power[first : first + step] = np.add.reduceat(weighted, starts, axis=1)
    return power.T


@lru_cache(maxsize=16)
def _filter_bank(
    rate: int, window: int, bands: int, max_hz: float
) -> tuple[Floats, NDArray[np.intp], Floats, NDArray[np.intp]]:
    """The Hann taper, and the triangles as runs of bins and weights with the start of each band's run."""

    def compute() -> bytes:
        import librosa

        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of the bands above half the rate
            return librosa.filters.mel(sr=rate, n_fft=window, n_mels=bands, fmax=max_hz, dtype=np.float64).tobytes()

    triangles = np.frombuffer(computed_once("librosa", f"mel {rate} {window} {bands} {max_hz}", compute))
    triangles = triangles.reshape(bands, -1)
    used = triangles > 0
    used[:, 0] = True  # at weight 0, so that no run is empty
    band, bins = np.nonzero(used)
    return np.hanning(window + 1)[:-1], bins, triangles[band, bins], np.searchsorted(band, np.arange(bands))
