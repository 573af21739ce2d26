"""Computes the features that the baselines and controls are fitted on."""

import math
import re
from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from PIL import Image

from data_contracts.media.audio import Sound, decode_audio
from data_contracts.media.mfcc import band_power, cepstrum
from data_contracts.support.files import sha256
from evals.tasks.input import Input
from evals.tasks.media import sound_of, without_padding
from evals.tasks.task import Example, Task

# `Dur` is the length in the earlier SoundWel release, which has none of the others.
_CONDITION_COLUMNS = (
    "duration_sec",
    "Dur",
    "rms_energy",
    "peak_abs_amplitude",
    "sample_rate_hz",
    "source_sample_rate_hz",
    "width_px",
    "height_px",
)
_GRID = 8
_BACKGROUND_SHARE = 0.3
_MOST_SOUNDS_KEPT = 100_000


@dataclass(frozen=True)
class FeatureSet:
    numbers: dict[str, float] = field(default_factory=dict)
    words: list[str] = field(default_factory=list)


class _MfccStatistics(NamedTuple):
    """Each field holds the mean and the standard deviation over time of every cepstral coefficient."""

    whole: np.ndarray
    background: np.ndarray


# By content, so that the baseline, the control and a release's other tasks share one transform. An entry is 1 kB.
_MFCC_STATISTICS: dict[tuple[int, str], _MfccStatistics] = {}
# Two controls and a test need each row's background, and decoding its sound is the larger cost.
_BACKGROUNDS: WeakKeyDictionary[Example, np.ndarray] = WeakKeyDictionary()


def input_features(task: Task, example: Example) -> FeatureSet:
    return features_of(task.inputs(example))


def features_of(inputs: Input) -> FeatureSet:
    """Return statistics of exactly what a model is given."""
    numbers: dict[str, float] = {}
    words = _words(inputs.text or "")
    if sound := sound_of(inputs):
        numbers |= _numbered("mfcc", _mfcc_statistics(sound).whole)
    if inputs.image is not None:
        numbers |= _pixel_statistics(inputs.image)
    for name, value in inputs.fields.items():
        if isinstance(value, str):
            words += [f"{name}={word}" for word in _words(value)]
        elif value is not None and math.isfinite(value):
            numbers[f"field {name}"] = float(value)
    return FeatureSet(numbers, words)


def condition_features(task: Task, example: Example) -> FeatureSet:
    """Return how a row was recorded, such as its length and level, and nothing of its content."""
    values = example.row.values if example.row else {}
    stored = {name: values.get(name) for name in _CONDITION_COLUMNS}
    numbers = {name: float(value) for name, value in stored.items() if isinstance(value, int | float)}
    if numbers:
        return FeatureSet({name: value for name, value in numbers.items() if math.isfinite(value)})
    inputs = task.inputs(example)
    if sound := sound_of(inputs):
        sound = without_padding(sound)
        level = math.sqrt(np.square(sound.samples).mean())
        return FeatureSet({"duration_sec": sound.seconds, "rms_energy": level, "sample_rate_hz": sound.rate})
    if inputs.image is not None:
        width, height = inputs.image.size
        return FeatureSet({"width_px": width, "height_px": height})
    return FeatureSet()


def background_features(task: Task, example: Example) -> FeatureSet:
    """Return statistics of the quietest frames of the stored sound, whichever form of it a model is given."""
    if example not in _BACKGROUNDS:
        stored = example.row.media("audio") if example.row else None
        sound = decode_audio(stored) if stored else None if example.row else sound_of(task.inputs(example))
        _BACKGROUNDS[example] = np.empty(0) if sound is None else _mfcc_statistics(sound).background
    return FeatureSet(_numbered("mfcc", _BACKGROUNDS[example]))


def site_features(_task: Task, example: Example) -> FeatureSet:
    return FeatureSet(words=[example.site] if example.site else [])


def _mfcc_statistics(sound: Sound) -> _MfccStatistics:
    sound = without_padding(sound)
    if (key := (sound.rate, sha256(sound.samples.tobytes()))) not in _MFCC_STATISTICS:
        if len(_MFCC_STATISTICS) >= _MOST_SOUNDS_KEPT:
            _MFCC_STATISTICS.clear()
        power = band_power(sound)
        # Chosen before the decibels get their floor, which would otherwise tell how loud the call was.
        quietest = np.argsort(power.sum(axis=0), kind="stable")[: math.ceil(_BACKGROUND_SHARE * power.shape[1])]
        parts = (cepstrum(power), cepstrum(power[:, quietest]))
        _MFCC_STATISTICS[key] = _MfccStatistics(
            *(np.concatenate([part.mean(axis=1), part.std(axis=1)]) for part in parts)
        )
    return _MFCC_STATISTICS[key]


def _pixel_statistics(image: Image.Image) -> dict[str, float]:
    """Return the mean and spread of each colour, and the brightness and contrast in each cell of a grid."""
    pixels = np.asarray(image.resize((_GRID * 8, _GRID * 8), Image.Resampling.BOX), np.float64)
    cells = pixels.mean(axis=2).reshape(_GRID, 8, _GRID, 8)
    parts = [pixels.mean(axis=(0, 1)), pixels.std(axis=(0, 1)), cells.mean(axis=(1, 3)), cells.std(axis=(1, 3))]
    return _numbered("pixels", np.concatenate(parts, axis=None))


def _numbered(prefix: str, values: np.ndarray) -> dict[str, float]:
    return {f"{prefix} {index}": value for index, value in enumerate(values.tolist())}


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())
