"""Decodes, cuts, pads and encodes sound."""

import hashlib
import io
import math
import wave
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, reduce
from pathlib import Path
from typing import Literal

import numpy as np
import soxr
from numpy.typing import NDArray

from data_contracts.errors import MediaError
from data_contracts.media.decoder import BLOCK_FRAMES, Block
from data_contracts.media.findings import Finding
from data_contracts.media.sound_file import SoundFile, open_sound_file

Samples = NDArray[np.float32]
ClipStrategy = Literal["start", "center", "even_windows"]

_EVEN_WINDOW_CENTRES = (0.1, 0.3, 0.5, 0.7, 0.9)
# A resampler needs the samples around a window to give what it gives for the whole recording.
_MARGIN_SECONDS, _LEAST_MARGIN_FRAMES = 0.5, 9216
_FULL_SCALE = 32768
# Under this peak, rounding to 16 bits adds noise that can be heard beside the call.
_FAINT = 16 / _FULL_SCALE
# Unrelated channels keep all their power when they are added.
_LEAST_MIXED_SHARE = 0.25
_LEAST_RESAMPLED_SHARE = 0.1


@dataclass(frozen=True)
class Sound:
    """Holds mono samples, with full scale at 1."""

    samples: Samples
    rate: int

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate


class Recording:
    """Reads stretches of an open sound file as mono, without holding the rest in memory."""

    def __init__(self, file: SoundFile) -> None:
        self._file = file
        self.rate, self.channels, self.frames = file.rate, file.channels, file.frames

    def length_at(self, rate: int) -> int:
        return -(-self.frames * rate // self.rate)

    def read(self, start: int, count: int, rate: int) -> Samples:
        """Return `count` samples from `start`, as counted after mixing to mono and resampling to `rate`."""
        return self.clip([(start, count)], rate)[0].samples

    def clip(
        self, windows: Sequence[tuple[int, int]], rate: int, channel: int | None = None
    ) -> tuple[Sound, set[Finding]]:
        """Join the `(start, count)` windows into one sound. `channel` counts from 1; without it, all are mixed."""
        if channel is not None and not 1 <= channel <= self.channels:
            raise MediaError(f"the call is in channel {channel}, but the recording has {self.channels} channel(s)")
        gain, gain_finding = self._gain
        blocks, leads, insides = [], [], []  # `insides` are the blocks without their margins.
        for start, count in windows:
            first, last = self._with_margins(start, count, rate)
            block = self._file.read(first, last)[:, slice(channel - 1, channel) if channel else slice(None)]
            if not np.isfinite(block).all():
                raise MediaError("it holds samples that are not numbers")
            blocks.append(block if gain == 1 else (block * np.float64(gain)).astype(np.float32))
            leads.append(start - first * rate // self.rate)
            insides.append(blocks[-1][start * self.rate // rate - first :][: -(-count * self.rate // rate)])
        findings = self._file.decoder.findings | ({gain_finding} if gain_finding else set())
        if (kept := _channel_to_keep(insides)) is not None:
            findings.add(Finding.OPPOSITE_PHASE)
            blocks, insides = ([block[:, kept : kept + 1] for block in part] for part in (blocks, insides))

        parts = [
            self._resampled(_mix(block), rate)[lead:][:count]
            for block, lead, (_, count) in zip(blocks, leads, windows, strict=True)
        ]
        samples = np.concatenate(parts)
        if not len(samples):
            raise MediaError("it holds no samples")
        if rate < self.rate and samples.var() < _LEAST_RESAMPLED_SHARE * _mix(np.concatenate(insides)).var():
            findings.add(Finding.ABOVE_RATE)
        return Sound(samples, rate), findings

    def fingerprint(self, frames: int) -> tuple[str, bool]:
        """Return a hash of the first `frames` that no lossless format changes, and whether they are silent."""
        digest, is_flat = hashlib.sha256(f"{self.rate} {self.frames}".encode()), True
        for start in range(0, frames, BLOCK_FRAMES):
            pcm = _pcm16(Sound(self.read(start, min(BLOCK_FRAMES, frames - start), self.rate), self.rate))
            digest.update(pcm.tobytes())
            is_flat = is_flat and pcm.min() == pcm.max()
        return digest.hexdigest(), bool(is_flat)

    def _with_margins(self, start: int, count: int, rate: int) -> tuple[int, int]:
        """Return the first and last frame to decode for a window, with the margins that the resampler needs."""
        if rate == self.rate:
            return start, start + count
        # Start on a sample that both rates share, so that the resampler is in phase with a whole decode.
        periods_per_second = math.gcd(rate, self.rate)
        native_period, period = self.rate // periods_per_second, rate // periods_per_second
        margin = math.ceil(max(_MARGIN_SECONDS * self.rate, _LEAST_MARGIN_FRAMES) / native_period)
        first = max(0, start // period - margin)
        last = (start + count) // period + 1 + margin
        return first * native_period, min(last * native_period, self.frames)

    def _resampled(self, samples: Samples, rate: int) -> Samples:
        if rate != self.rate:
            # One more period, as the resampler rounds the length that we round up.
            samples = soxr.resample(np.pad(samples, (0, self.rate // math.gcd(rate, self.rate))), self.rate, rate)
        return samples

    @cached_property
    def _gain(self) -> tuple[float, Finding | None]:
        """Return the gain that fits the sound into 16 bits. All calls of a recording share it, to stay comparable."""
        if (deep_samples := self._file.decoder.deep_samples) is None:
            return 1, None
        peak, fits_16_bits = 0.0, True
        for block in self._file.blocks():
            peak = max(peak, float(np.abs(block).max(initial=0, where=np.isfinite(block))))
            if peak < _FAINT:
                fits_16_bits = fits_16_bits and np.array_equal(block * _FULL_SCALE, np.rint(block * _FULL_SCALE))
            elif deep_samples == "integer":
                break
        if peak > 1:
            is_16_bit_scale = 256 <= peak <= _FULL_SCALE
            return 1 / (_FULL_SCALE if is_16_bit_scale else peak), Finding.TOO_LOUD
        return (0.5 / peak, Finding.TOO_FAINT) if 0 < peak < _FAINT and not fits_16_bits else (1, None)


def _mix(block: Block) -> Samples:
    # Many times faster than `mean`, which loops over the few channels innermost.
    mono: Samples = reduce(np.add, block.T) / np.float32(block.shape[1])
    return mono


def _channel_to_keep(blocks: Sequence[Block]) -> int | None:
    """Return the index of a loud channel if mixing the channels would cancel the sound, and otherwise None."""
    if blocks[0].shape[1] == 1 or not len(block := np.concatenate(blocks)):
        return None
    powers = np.array([channel.var() for channel in block.T])
    if reduce(np.add, block.T).var() >= _LEAST_MIXED_SHARE * powers.sum():
        return None
    # Not the loudest, which among equals would differ from one window to the next.
    return int(np.argmax(powers >= powers.max() / 2))


@contextmanager
def open_recording(source: Path | bytes) -> Iterator[Recording]:
    with open_sound_file(source) as file:
        yield Recording(file)


def decode_audio(source: Path | bytes) -> Sound:
    with open_recording(source) as recording:
        return Sound(recording.read(0, recording.frames, recording.rate), recording.rate)


def clip_windows(length: int, limit: int, strategy: ClipStrategy) -> list[tuple[int, int]]:
    """Return the `(start, count)` windows that cut `length` samples down to `limit`. A limit under 1 keeps all."""
    if limit <= 0 or length <= limit:
        return [(0, length)]
    if strategy == "start":
        return [(0, limit)]
    if strategy == "center":
        return [((length - limit) // 2, limit)]
    share, remainder = divmod(limit, len(_EVEN_WINDOW_CENTRES))
    windows = []
    for index, centre in enumerate(_EVEN_WINDOW_CENTRES):
        count = share + (index < remainder)
        windows.append((min(max(round(centre * (length - 1) - count / 2), 0), length - count), count))
    return windows


def pad(sound: Sound, seconds: float) -> Sound:
    """Centre a shorter sound in silence. An odd sample goes to the end."""
    missing = max(0, int(seconds * sound.rate) - len(sound.samples))
    return Sound(np.pad(sound.samples, (missing // 2, missing - missing // 2)), sound.rate)


def quantize(sound: Sound) -> Sound:
    """Return the sound rounded to 16 bits, as `encode_wav` stores it."""
    return Sound(np.divide(_pcm16(sound), _FULL_SCALE, dtype=np.float32), sound.rate)


def is_distorted(sound: Sound, quantized: Sound) -> bool:
    """Return whether rounding and clipping changed more than a tenth of the sound's power."""
    if _FAINT <= np.abs(sound.samples).max() <= 1:
        return False
    return bool(np.square(sound.samples - quantized.samples).sum() > 0.1 * np.square(sound.samples).sum())


def encode_wav(sound: Sound) -> bytes:
    """Return a 16-bit WAV file with only the 44-byte header, so that equal sounds give equal bytes."""
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((1, 2, sound.rate, len(sound.samples), "NONE", ""))
        file.writeframes(_pcm16(sound).tobytes())
    return buffer.getvalue()


def _pcm16(sound: Sound) -> NDArray[np.int16]:
    return np.clip(np.rint(sound.samples * _FULL_SCALE), -_FULL_SCALE, _FULL_SCALE - 1).astype(np.int16)
