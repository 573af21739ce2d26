"""Decodes WAV, AIFF and similar formats, Ogg Vorbis and Ogg Opus with libsndfile.

FFmpeg does not give these exactly. Under a wrong header it loses sound without a sign, it pads the end of a Vorbis
file, and it resamples Opus.
"""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import soundfile

from data_contracts.errors import MediaError
from data_contracts.media.containers.chunks import is_chunked_sound, repair_chunks
from data_contracts.media.containers.ogg import is_vorbis_or_opus, repair_ogg
from data_contracts.media.containers.repair import FileBytes, Repair, RepairedFile, id3_size
from data_contracts.media.decoder import BLOCK_FRAMES, Block

# libsndfile seeks to the wrong sample in Ogg, and cannot seek in some other codecs.
_SEEKABLE = ("PCM", "FLOAT", "DOUBLE", "ULAW", "ALAW")
_DEEP: dict[str, Literal["integer", "float"]] = {
    "PCM_24": "integer",
    "PCM_32": "integer",
    "FLOAT": "float",
    "DOUBLE": "float",
}


class _SequentialFile(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        """Keep soundfile from seeking after each read, which disturbs a lossy decoder."""
        return False


class LibsndfileDecoder:
    def __init__(self, source: Path | bytes, data: FileBytes, repair: Repair | None) -> None:
        self._source, self._data, self._repair = source, data, repair
        self._file = self._open()
        self._is_at_start = True
        self.rate: int = self._file.samplerate
        self.channels: int = self._file.channels
        self.frames: int = self._file.frames
        self.subtype: str = self._file.subtype
        self.deep_samples = _DEEP.get(self.subtype)
        self.can_seek = self.subtype.startswith(_SEEKABLE)
        self.findings = {repair.finding} if repair and repair.finding else set()

    def decode_from(self, start: int, count: int) -> tuple[int, Iterator[Block]]:
        if self.can_seek:
            with _decoding_errors():
                self._file.seek(start)
            return start, self._blocks(count)
        if not self._is_at_start:
            self.close()
            self._file = self._open()
        self._is_at_start = False
        return 0, self._blocks(min(self.frames, BLOCK_FRAMES))

    def close(self) -> None:
        self._file.close()

    def _blocks(self, size: int) -> Iterator[Block]:
        with _decoding_errors():
            while len(block := self._file.read(size, dtype="float32", always_2d=True)):
                yield block

    def _open(self) -> _SequentialFile:
        with _decoding_errors():
            if self._repair:
                return _SequentialFile(RepairedFile(self._data, self._repair))
            return _SequentialFile(io.BytesIO(self._source) if isinstance(self._source, bytes) else self._source)


def open_with_libsndfile(source: Path | bytes, data: FileBytes) -> LibsndfileDecoder | None:
    """Return a decoder, or None if the file is in a format that is left to FFmpeg."""
    base = id3_size(data, 0)
    if is_vorbis_or_opus(data, base):
        return LibsndfileDecoder(source, data, repair_ogg(data, base))
    if not is_chunked_sound(data, base):
        return None
    decoder = LibsndfileDecoder(source, data, repair_chunks(data, base))
    if decoder.subtype.startswith("MPEG"):  # libsndfile only guesses the length of MP3 inside a WAV file
        decoder.close()
        return None
    return decoder


@contextmanager
def _decoding_errors() -> Iterator[None]:
    try:
        yield
    except soundfile.LibsndfileError as error:
        # Only the reason: the library's full message holds a path or an address, which differ between runs.
        raise MediaError(f"it cannot be decoded as sound: {error.error_string.rstrip('.')}") from error
