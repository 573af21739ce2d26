"""Makes and compares the signatures of sounds.

Keys describe the spectrum around landmarks, which are peaks of loudness and so move with the sound when it is trimmed.
A shared key gives the lag between two clips, and their waveforms are then correlated at that lag.
"""

from collections import Counter

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from data_contracts.media.audio import Sound
from pipelines.leakage.near_copies.signature import Signature, evidence, make_marks

Floats = NDArray[np.float64]

MIN_SECONDS = 0.2
MIN_CORRELATION = 0.9
MIN_DETAIL_CORRELATION = 0.6

# Sound is compared at the first of these rates that keeps some of it: 8 kHz for all but the shrillest calls.
# The figures in hertz and seconds below are for that rate.
_RATES_HZ = (8_000, 32_000, 128_000)
_MIN_POWER_SHARE = 1e-3
_SILENT_POWER = (0.5 / 32768) ** 2
_BAND = (150 / 8000, 3400 / 8000)  # Cycles a sample. Rumble lies below, and resamplers differ above.
_MIN_SAMPLES = int(MIN_SECONDS * _RATES_HZ[0])

_FRAME = 256
_WINDOW = np.hanning(_FRAME)
_FRAME_STARTS = np.arange(-576, 321, 128)  # Eight frames about the landmark
_CELLS, _CELL_BINS = 6, 4
_KEY_BINS = np.array([6, 26, 48, 72])[:, None] + np.arange(_CELLS * _CELL_BINS)  # Four bands of 750 Hz
_SMOOTHING = 24
_LANDMARK_SPACING = 64
_MAX_LANDMARKS = 32

_LAGS_TRIED = 3
_LAG_SLACK = 24
_OVERSAMPLING = 8


def audio_signature(sound: Sound) -> bytes | None:
    """Return a sound's signature, or None if it is too short or silent to judge."""
    wave = _working_copy(sound) if sound.seconds >= MIN_SECONDS else None
    if wave is None:
        return None
    landmarks = _landmarks(wave)
    if not len(landmarks):
        return None
    return Signature(_marks(wave, landmarks), wave).to_bytes()


def sound_similarity(first: Signature, second: Signature) -> float | None:
    """Return the correlation of two sounds if they are near copies, and else None."""
    rows, columns = np.nonzero(first.marks["key"][:, None] == second.marks["key"])
    mine, theirs = first.marks[rows], second.marks[columns]
    offsets = mine["place"].astype(np.int64) - theirs["place"]
    lags = Counter(np.repeat(offsets, evidence(mine["check"], theirs["check"])).tolist())
    tried: list[int] = []
    for lag, _ in lags.most_common():
        if len(tried) < _LAGS_TRIED and all(abs(lag - earlier) > _LAG_SLACK // 2 for earlier in tried):
            tried.append(lag)
    return next(filter(None, (_match_at(first.content, second.content, lag) for lag in tried)), None)


def _working_copy(sound: Sound) -> NDArray[np.int16] | None:
    """Resample to the lowest rate that keeps some of the sound, with the peak at full scale. Silence gives None."""
    samples = sound.samples - sound.samples.mean()
    power = float(np.square(samples).mean())
    for rate in _RATES_HZ:
        wave = samples if rate == sound.rate else soxr.resample(samples, sound.rate, rate)
        if np.square(wave).mean() > max(_MIN_POWER_SHARE * power, _SILENT_POWER):
            scaled: NDArray[np.int16] = np.rint(wave * (32767 / np.abs(wave).max())).astype(np.int16)
            return scaled
        if rate >= sound.rate:
            break
    return None


def _landmarks(wave: NDArray[np.int16]) -> NDArray[np.intp]:
    """Return the positions of the strongest peaks of loudness, computed in integers."""
    # The difference over two samples drops both rumble and the top of the band.
    envelope = np.square(wave[2:].astype(np.int64) - wave[:-2])
    for _ in range(2):
        sums = np.cumsum(envelope)
        envelope = (sums[_SMOOTHING:] - sums[:-_SMOOTHING]) // _SMOOTHING
    highest, width = envelope, 1
    while width < 2 * _LANDMARK_SPACING:
        highest, width = np.maximum(highest[:-width], highest[width:]), 2 * width
    inner = envelope[_LANDMARK_SPACING:][: len(highest)]
    peaks = np.flatnonzero((inner == highest) & (inner > envelope[_LANDMARK_SPACING - 1 :][: len(highest)]))
    places = peaks[np.argsort(-inner[peaks], kind="stable")] + _LANDMARK_SPACING + _SMOOTHING + 2
    return places[:_MAX_LANDMARKS]


def _marks(wave: NDArray[np.int16], landmarks: NDArray[np.intp]) -> NDArray[np.void]:
    """Return one mark for each landmark and band of frequencies."""
    margin = -_FRAME_STARTS[0]
    frames = sliding_window_view(np.pad(wave, margin), _FRAME)[margin + landmarks[:, None] + _FRAME_STARTS]
    spectra = np.fft.rfft(frames * _WINDOW)[..., : _KEY_BINS.max() + 1]
    power = (spectra.real**2 + spectra.imag**2)[..., _KEY_BINS].transpose(0, 2, 3, 1)  # landmark, band, bin, frame
    # A digit says where a cell of bins and frames is loudest, which is what a codec takes most care to keep.
    cells = power.reshape(*power.shape[:2], _CELLS, -1)
    # A check bit says whether a bin grows more than its neighbour. Steady notes, which make keys alike, cancel out.
    before, after = power[..., 2:5], power[..., 3:6]
    grows = after[:, :, 1:] * before[:, :, :-1] > after[:, :, :-1] * before[:, :, 1:]
    bits = grows.reshape(*power.shape[:2], -1)[..., :64]
    return make_marks(cells.argmax(axis=-1), cells.shape[-1], bits, landmarks[:, None])


def _match_at(first: NDArray[np.int16], second: NDArray[np.int16], lag: int) -> float | None:
    a, b = first[max(lag, 0) :], second[max(-lag, 0) :]
    overlap = min(len(a), len(b))
    if overlap < max(_MIN_SAMPLES - _LAG_SLACK, min(len(first), len(second)) // 2):
        return None
    plain, detail = _correlations(a[:overlap], b[:overlap])
    return plain if plain >= MIN_CORRELATION and detail >= MIN_DETAIL_CORRELATION else None


def _correlations(a: NDArray[np.int16], b: NDArray[np.int16]) -> tuple[float, float]:
    """Return the correlation in the band at the best lag near zero, and the same with all frequencies counting alike.

    A steady hum or a pure note makes the first high for two different recordings, but not the second. The second is
    that of the best quarter of the band, as a filter may have emptied the others.
    """
    size = 1 << (len(a) + _LAG_SLACK).bit_length()
    bins = np.arange(int(_BAND[0] * size), int(_BAND[1] * size))
    # Fading the ends keeps a loud note from leaking into every frequency.
    fade = np.minimum(1, np.minimum(np.arange(len(a)), np.arange(len(a))[::-1]) / _FRAME)
    first, second = (np.fft.rfft(wave * fade, size)[bins] for wave in (a, b))
    cross = first * second.conj()
    scale = np.sqrt(np.square(np.abs(first)).sum() * np.square(np.abs(second)).sum())
    if scale == 0:
        return 0.0, 0.0
    spectrum = np.zeros(size // 2 + 1, complex)
    spectrum[bins] = cross
    near = np.arange(-_LAG_SLACK, _LAG_SLACK + 1)
    lag = _best_fractional_lag(np.fft.irfft(spectrum)[near]) - _LAG_SLACK
    aligned = (cross * np.exp(2j * np.pi * lag / size * bins)).real
    quarters = np.array_split(aligned / np.maximum(np.abs(cross), 1e-30), 4)
    return abs(aligned.sum()) / scale, max(abs(quarter.mean()) for quarter in quarters)


def _best_fractional_lag(correlation: Floats) -> float:
    """Return where the correlation is strongest, which is between samples for a clip trimmed at another rate."""
    samples = np.arange(len(correlation))
    fine = np.arange(len(correlation) * _OVERSAMPLING) / _OVERSAMPLING
    return float(fine[np.abs((np.sinc(fine[:, None] - samples) * correlation).sum(axis=1)).argmax()])
