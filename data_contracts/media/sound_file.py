"""Reads any stretch of a sound file, with exactly the samples that decoding the whole file would give."""

import io
import mmap
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import numpy as np

from data_contracts.errors import MediaError
from data_contracts.media.containers.repair import FileBytes
from data_contracts.media.decoder import BLOCK_FRAMES, Block, Decoder
from data_contracts.media.libsndfile import open_with_libsndfile


class SoundFile:
    """Reads frames through a decoder. It holds on to the latest frames, as the next stretch may overlap them."""

    _blocks: Iterator[Block] | None
    _position: int
    """Is the frame at which the held frames end and the next block starts."""
    _held: Block

    def __init__(self, decoder: Decoder) -> None:
        self.decoder = decoder
        self.rate, self.channels, self.frames = decoder.rate, decoder.channels, decoder.frames
        self._forget()

    def read(self, start: int, stop: int) -> Block:
        try:
            is_behind = start < self._position - len(self._held)
            if self._blocks is None or is_behind or (start > self._position and self.decoder.can_seek):
                self._forget()
                self._position, self._blocks = self.decoder.decode_from(start, stop - start)
            self._hold(start, stop, self._blocks)
        except MediaError:
            self._forget()  # A decoder that has failed starts again, as it may fail on good frames too.
            raise
        return self._held[: stop - start]

    def blocks(self) -> Iterator[Block]:
        for start in range(0, self.frames, BLOCK_FRAMES):
            yield self.read(start, min(start + BLOCK_FRAMES, self.frames))

    def _hold(self, start: int, stop: int, blocks: Iterator[Block]) -> None:
        """Decode as far as `stop`, and keep the frames from `start` on."""
        parts = [self._held]
        while self._position < stop:
            if (block := next(blocks, None)) is None:
                raise MediaError(f"its sound ends before its stated length of {self.frames / self.rate:.2f} s")
            if self._position <= start:
                parts.clear()
            parts.append(block)
            self._position += len(block)
        decoded = np.concatenate(parts) if len(parts) > 1 else parts[0]
        self._held = decoded[len(decoded) - (self._position - start) :]

    def _forget(self) -> None:
        self._blocks, self._position = None, 0
        self._held = np.empty((0, self.channels), np.float32)


@contextmanager
def open_sound_file(source: Path | bytes) -> Iterator[SoundFile]:
    with ExitStack() as stack:
        file = io.BytesIO(source) if isinstance(source, bytes) else stack.enter_context(source.open("rb"))
        data: FileBytes = source if isinstance(source, bytes) else b""
        if isinstance(source, Path) and source.stat().st_size:
            data = stack.enter_context(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        decoder: Decoder | None = open_with_libsndfile(source, data)
        if decoder is None:
            from data_contracts.media.ffmpeg import FFmpegDecoder  # A release holds only WAV, and so never needs it.

            decoder = FFmpegDecoder(file, data)
        with closing(decoder):
            if decoder.frames <= 0:
                raise MediaError("it holds no samples")
            yield SoundFile(decoder)
