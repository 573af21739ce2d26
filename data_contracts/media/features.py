"""Measures a sound and computes its mel spectrum with NumPy, as librosa's transforms compile for 30 s on first use."""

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
_COARSE_BANDS = 64
_STANDS_OUT = 10


def magnitudes(sound: Sound) -> Floats:
    """Return the magnitude spectrum of the whole sound, which is `abs(rfft(samples))`.

    Most lengths have a large prime factor, which makes that FFT many times slower. The prime-factor algorithm of Good
    and Thomas gives the same values from a two-dimensional FFT, in which only short rows have the slow length.
    """
    samples, length = sound.samples.astype(np.float64), len(sound.samples)
    prime = _largest_prime_factor(length)
    rest = length // prime
    if prime <= rest or rest == 1:
        return np.abs(np.fft.rfft(samples))
    grid = np.tile(samples, 2)[np.arange(rest)[:, None] * prime + np.arange(prime) * rest]
    half = np.abs(np.fft.rfftn(grid, axes=(1, 0)))
    # A real signal has the same magnitude at -k as at k.
    whole = np.concatenate([half, half[(rest - 1) // 2 : 0 : -1].take(-np.arange(prime), axis=1)])
    bins = np.arange(length // 2 + 1, dtype=np.int32)
    spectrum: Floats = whole[bins % rest, bins % prime]
    return spectrum


def _largest_prime_factor(number: int) -> int:
    factor = 2
    while factor * factor <= number:
        if number % factor:
            factor += 1
        else:
            number //= factor
    return number


def is_mostly_above(spectrum: Floats, share: float) -> bool:
    """Return whether the loudest band above that share of the spectrum is far louder than every band below it."""
    width = len(spectrum) // _COARSE_BANDS
    if share >= 1 or width < 2:
        return False
    bands = np.square(spectrum[1:][: (len(spectrum) - 1) // width * width]).reshape(-1, width).sum(axis=1)
    edge = math.ceil(share * len(spectrum) / width)
    # The lowest band holds rumble, which may well be louder than the call.
    below, above = bands[min(1, edge - 1) : edge], bands[edge:]
    return len(above) > 0 and bool(above.max() > _STANDS_OUT * below.max())


def sound_features(sound: Sound, spectrum: Floats | None = None) -> dict[str, float]:
    """Return the measurements, rounded so that all machines agree. Pass `magnitudes(sound)` if it is at hand."""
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
    """Return 0, the centre of each mel band, and `max_hz`, in hertz."""

    def compute() -> bytes:
        import librosa

        return librosa.mel_frequencies(bands + 2, fmax=max_hz).tobytes()

    return np.frombuffer(computed_once("librosa", f"mel edges {bands} {max_hz}", compute))


def mel_power(sound: Sound, *, window: int, hop: int, bands: int, max_hz: float) -> Floats:
    """Return the power as bands by frames, like `librosa.feature.melspectrogram`. Bands above half the rate are 0."""
    frames = sliding_window_view(np.pad(sound.samples.astype(np.float64), window // 2), window)[::hop]
    taper, bins, weights, starts = _filter_bank(sound.rate, window, bands, max_hz)
    power = np.empty((len(frames), bands))
    step, used_bins = max(1, _SAMPLES_PER_BLOCK // window), bins.max() + 1
    for first in range(0, len(frames), step):
        spectra = np.fft.rfft(frames[first : first + step] * taper)[:, :used_bins]
        # A matrix product would make the last bits depend on the BLAS library and its threads.
        weighted = (np.square(spectra.real) + np.square(spectra.imag)).take(bins, axis=1) * weights
        power[first : first + step] = np.add.reduceat(weighted, starts, axis=1)
    return power.T


@lru_cache(maxsize=16)
def _filter_bank(
    rate: int, window: int, bands: int, max_hz: float
) -> tuple[Floats, NDArray[np.intp], Floats, NDArray[np.intp]]:
    """Return the Hann window, the bins and weights of all mel filters in a row, and where each filter starts."""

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
