"""Cuts a clip from a recording and measures it. A release's rows and a model's new inputs are both made here."""

import json
from dataclasses import dataclass
from functools import cached_property

from data_contracts.columns import MAX_CLIP_SECONDS
from data_contracts.contract import Value
from data_contracts.errors import MediaError
from data_contracts.media.audio import ClipStrategy, Recording, Sound, clip_windows, is_distorted, quantize
from data_contracts.media.features import Floats, magnitudes, sound_features
from data_contracts.media.findings import Finding

# Decoders and tables round a length differently.
_SPAN_TOLERANCE_SECONDS = 0.1


class TooLong(MediaError):
    """Is raised if a clip would last longer than a release allows."""


@dataclass(frozen=True)
class Excerpting:
    """These are the recipe's settings of that name. A length or a rate of 0 keeps the recording's own."""

    seconds: float
    strategy: ClipStrategy
    rate_hz: int


@dataclass(frozen=True)
class Clip:
    sound: Sound
    """The samples are rounded to 16 bits, as they are stored."""
    is_whole: bool
    findings: set[Finding]
    origin: dict[str, Value]

    @cached_property
    def spectrum(self) -> Floats:
        return magnitudes(self.sound)

    @property
    def values(self) -> dict[str, Value]:
        """Return the clip's measurements and origin, under the names of a release's columns."""
        return {
            **sound_features(self.sound, self.spectrum),
            "sample_rate_hz": self.sound.rate,
            "channels": 1,
            **self.origin,
        }


def cut_clip(
    recording: Recording, excerpting: Excerpting, span: tuple[float, float] | None = None, channel: int | None = None
) -> Clip:
    """Cut the clip from the whole recording, or from the `span` between two times in seconds."""
    rate = excerpting.rate_hz or recording.rate
    offset, length = _span_in_samples(span, recording, rate)
    windows = clip_windows(length, int(excerpting.seconds * rate), excerpting.strategy)
    windows = [(offset + start, count) for start, count in windows]
    kept = sum(count for _, count in windows)
    if kept > MAX_CLIP_SECONDS * rate:
        raise TooLong(f"it lasts {kept / rate:.0f} s, over the limit of {MAX_CLIP_SECONDS}")
    exact, findings = recording.clip(windows, rate, channel)
    sound = quantize(exact)
    if is_distorted(exact, sound):
        findings.add(Finding.DISTORTED)
    seconds = [{"start_sec": round(start / rate, 6), "end_sec": round((start + n) / rate, 6)} for start, n in windows]
    origin: dict[str, Value] = {
        "source_duration_sec": round(recording.frames / recording.rate, 6),
        "source_sample_rate_hz": recording.rate,
        "source_channels": recording.channels,
        "excerpt_strategy": excerpting.strategy if kept < length else None,
        "excerpt_windows_sec": json.dumps(seconds),
    }
    return Clip(sound, kept == length, findings, origin)


def _span_in_samples(span: tuple[float, float] | None, recording: Recording, rate: int) -> tuple[int, int]:
    length = recording.length_at(rate)
    if span is None:
        return 0, length
    start, end = (round(seconds * rate) for seconds in span)
    if start >= length or end > length + _SPAN_TOLERANCE_SECONDS * rate:
        raise MediaError(f"the call ends at {span[1]:g} s, but the recording lasts {length / rate:.2f} s")
    return start, min(end, length) - start
