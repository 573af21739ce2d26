"""A sound file's frames, exactly as a whole decode gives them, whatever its header says."""

import io
import mmap
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import numpy as np
import soundfile as sf
from numpy.typing import NDArray

from data_contracts.errors import MediaError
from data_contracts.media import mp3
from data_contracts.media.containers.chunks import repair_chunks
from data_contracts.media.containers.flac import repair_flac
from data_contracts.media.containers.ogg import repair_ogg
from data_contracts.media.containers.repair import Content, Repair, RepairedFile
from data_contracts.media.containers.tags import id3_size

Block = NDArray[np.float32]
"""Frames by channels."""

BLOCK_FRAMES = 2**18
# libsndfile seeks to the wrong sample in Ogg, and cannot seek in some other codecs. FLAC counts as PCM.
_SEEKABLE = ("PCM", "FLOAT", "DOUBLE", "ULAW", "ALAW", "MPEG")


class _Decoder(sf.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        """Keeps soundfile from seeking after each read, which disturbs a lossy decoder."""
        return False


class SoundFile:
    _position: int
    _held: Block

    def __init__(self, source: Path | bytes, data: Content) -> None:
        self._source, self._data = source, data
        self._repair = _repair(data)
        self._open()
        if self._decoder.subtype == "MPEG_LAYER_III" and (
            repair := mp3.repair_mp3(data, self._decoder.frames, self._decoder.samplerate)
        ):
            self._repair = repair
            self._reopen()
        self.rate: int = self._decoder.samplerate
        self.channels: int = self._decoder.channels
        self.frames: int = self._decoder.frames
        self.subtype: str = self._decoder.subtype
        self.is_mpeg = self.subtype.startswith("MPEG")
        self.finding = self._repair.finding if self._repair else None

    def read(self, start: int, stop: int) -> Block:
        try:
            with _decoding_errors():
                if self.subtype.startswith(_SEEKABLE):
                    self._decoder.seek(start)
                    block = self._decode(stop - start)
                else:
                    block = self._read_onwards(start, stop)
        except MediaError:
            self._reopen()  # A decoder that has failed may fail on good frames too.
            raise
        # An MP3 decoder's own length may be out by the encoder's delay. Anything more is missing sound.
        if stop - start - len(block) > (0.1 * self.rate if self.is_mpeg else 0):
            raise MediaError(f"its sound ends before its stated length of {self.frames / self.rate:.2f} s")
        return block

    def blocks(self) -> Iterator[Block]:
        for start in range(0, self.frames, BLOCK_FRAMES):
            yield self.read(start, min(start + BLOCK_FRAMES, self.frames))

    def close(self) -> None:
        self._decoder.close()

    def _read_onwards(self, start: int, stop: int) -> Block:
        """Without a seek. The latest frames are held, as the next window may overlap them."""
        if start < self._position - len(self._held):
            self._reopen()
        while self._position < start and (skipped := len(self._decode(min(BLOCK_FRAMES, start - self._position)))):
            self._position += skipped
        overlap = self._held[len(self._held) - max(0, self._position - start) :]
        fresh = self._decode(max(0, stop - self._position))
        self._position += len(fresh)
        self._held = np.concatenate([overlap, fresh])
        return self._held[: stop - start]

    def _decode(self, count: int) -> Block:
        block: Block = self._decoder.read(count, dtype="float32", always_2d=True)
        return block

    def _open(self) -> None:
        if self._repair:
            self._decoder = _Decoder(RepairedFile(self._data, self._repair))
        else:
            self._decoder = _Decoder(io.BytesIO(self._source) if isinstance(self._source, bytes) else self._source)
        self._position = 0
        self._held = np.empty((0, self._decoder.channels), np.float32)

    def _reopen(self) -> None:
        self.close()
        self._open()


@contextmanager
def open_sound_file(source: Path | bytes) -> Iterator[SoundFile]:
    with ExitStack() as stack:
        data: Content = source if isinstance(source, bytes) else b""
        if isinstance(source, Path) and source.stat().st_size:
            handle = stack.enter_context(source.open("rb"))
            data = stack.enter_context(mmap.mmap(handle.fileno(), 0, access=mmap.ACCESS_READ))
        with _decoding_errors():
            file = stack.enter_context(closing(SoundFile(source, data)))
        if file.frames <= 0:
            raise MediaError("it holds no samples")
        yield file


@contextmanager
def _decoding_errors() -> Iterator[None]:
    try:
        yield
    except sf.LibsndfileError as error:
        # Only the reason: the library's full message holds a path or an address, which differ between runs.
        raise MediaError(f"it cannot be decoded as sound: {error.error_string.rstrip('.')}") from error


def _repair(data: Content) -> Repair | None:
    base = id3_size(data, 0)
    return {b"fLaC": repair_flac, b"OggS": repair_ogg}.get(data[base : base + 4], repair_chunks)(data, base)
