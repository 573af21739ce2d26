"""Decoding, clipping, padding and encoding sound."""

import io
import math
import mmap
import wave
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Literal

import numpy as np
import soundfile as sf
import soxr
from numpy.typing import NDArray

from data_contracts.errors import MediaError
from data_contracts.media import mp3
from data_contracts.support.files import sha256

Samples = NDArray[np.float32]
ClipStrategy = Literal["start", "center", "even_windows"]

_EVEN_WINDOW_CENTRES = (0.1, 0.3, 0.5, 0.7, 0.9)
# An MP3 decoder and a resampler both need the samples around a window to give what a whole decode gives.
_MARGIN_SECONDS = 0.5
_MP3_MARGIN_SAMPLES = 9216
_FULL_SCALE = 32768


@dataclass(frozen=True)
class Sound:
    """Mono samples, with full scale at 1."""

    samples: Samples
    rate: int

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate


class Recording:
    """An open sound file, from which windows are read without decoding the rest."""

    def __init__(self, file: sf.SoundFile, channel: int | None = None) -> None:
        if channel is not None and not 1 <= channel <= file.channels:
            raise MediaError(f"the call is in channel {channel}, but the recording has {file.channels} channel(s)")
        self._file = file
        self._channel = channel
        self.rate: int = file.samplerate
        self.channels: int = file.channels
        self.frames: int = file.frames

    def length_at(self, rate: int) -> int:
        return -(-self.frames * rate // self.rate)

    def read(self, start: int, count: int, rate: int) -> Samples:
        """Samples `start` to `start + count` of the whole recording, mixed to mono and resampled to `rate`."""
        if rate == self.rate and self._file.format != "MP3":
            return self._read_native(start, start + count)
        # Start on a sample that both rates share, so that the resampler is in phase with a whole decode.
        periods_per_second = math.gcd(rate, self.rate)
        native_period, period = self.rate // periods_per_second, rate // periods_per_second
        margin = math.ceil(max(_MARGIN_SECONDS * self.rate, _MP3_MARGIN_SAMPLES) / native_period)
        first = max(0, start // period - margin)
        last = (start + count) // period + 1 + margin
        samples = self._read_native(first * native_period, min(last * native_period, self.frames))
        if rate != self.rate:
            # One more period, as the resampler rounds the length that we round up.
            samples = soxr.resample(np.pad(samples, (0, native_period)), self.rate, rate)
        return samples[start - first * period :][:count]

    def _read_native(self, start: int, stop: int) -> Samples:
        self._file.seek(start)
        block = self._file.read(stop - start, dtype="float32", always_2d=True)
        # A decoder's own length may be out by the encoder's delay. Anything more is missing sound.
        if stop - start - len(block) > (0.1 * self.rate if self._file.format == "MP3" else 0):
            raise MediaError(f"it ends at {(start + len(block)) / self.rate:.2f} s, before its stated length")
        if self._channel:
            block = block[:, self._channel - 1 : self._channel]
        if not np.isfinite(block).all():
            raise MediaError("it holds samples that are not numbers")
        # Many times faster than `mean`, which loops over the few channels innermost.
        mono: Samples = reduce(np.add, block.T) / np.float32(block.shape[1])
        return mono


@contextmanager
def open_recording(source: Path | bytes, channel: int | None = None) -> Iterator[Recording]:
    """`channel` counts from 1. Without it, the channels are mixed."""
    try:
        with ExitStack() as stack:
            file = stack.enter_context(sf.SoundFile(io.BytesIO(source) if isinstance(source, bytes) else source))
            if file.subtype == "MPEG_LAYER_III" and (repaired := _with_true_length(source, file)):
                file = stack.enter_context(sf.SoundFile(io.BytesIO(repaired)))
            if file.frames <= 0:
                raise MediaError("it holds no samples")
            yield Recording(file, channel)
    except sf.LibsndfileError as error:
        # Only the reason: the library's full message holds a path or an address, which differ between runs.
        raise MediaError(f"it cannot be decoded as sound: {error.error_string.rstrip('.')}") from error


def _with_true_length(source: Path | bytes, file: sf.SoundFile) -> bytes | None:
    """The MP3 with a length header in front, if the decoder has its length wrong."""
    with ExitStack() as stack:
        data: bytes | mmap.mmap
        if isinstance(source, Path):
            handle = stack.enter_context(source.open("rb"))
            data = stack.enter_context(mmap.mmap(handle.fileno(), 0, access=mmap.ACCESS_READ))
        else:
            data = source
        frames = mp3.count_frames(data)
        # The count includes the header's frame and the encoder's delay and padding: up to four frames.
        if abs(frames.samples - file.frames) <= max(0.1 * file.samplerate, 4 * frames.samples / frames.count):
            return None
        return mp3.length_frame(frames) + data[frames.offset :]


def decode_audio(source: Path | bytes) -> Sound:
    with open_recording(source) as recording:
        return Sound(recording.read(0, recording.frames, recording.rate), recording.rate)


def clip_windows(length: int, limit: int, strategy: ClipStrategy) -> list[tuple[int, int]]:
    """The `(start, count)` windows that cut `length` samples down to `limit`. A limit of 0 or less keeps all."""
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
    """The sound as `encode_wav` stores it."""
    return Sound(np.divide(_pcm16(sound), _FULL_SCALE, dtype=np.float32), sound.rate)


def encode_wav(sound: Sound) -> bytes:
    """16-bit WAV with the bare 44-byte header, so that equal sounds give equal bytes."""
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((1, 2, sound.rate, len(sound.samples), "NONE", ""))
        file.writeframes(_pcm16(sound).tobytes())
    return buffer.getvalue()


def audio_fingerprint(sound: Sound) -> str:
    """Equal for equal sounds, whatever their container, header or bit depth."""
    return sha256(encode_wav(sound))


def _pcm16(sound: Sound) -> NDArray[np.int16]:
    return np.clip(np.rint(sound.samples * _FULL_SCALE), -_FULL_SCALE, _FULL_SCALE - 1).astype(np.int16)
