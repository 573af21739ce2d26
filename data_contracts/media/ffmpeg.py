"""Decodes MP3, FLAC, AAC and the sound track of a video with FFmpeg, through PyAV."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import BinaryIO, Literal

import av
import numpy as np
from av.stream import Disposition

from data_contracts.errors import MediaError
from data_contracts.media.containers.repair import JOINED, FileBytes, id3_size
from data_contracts.media.decoder import BLOCK_FRAMES, Block
from data_contracts.media.findings import Finding

# Listed, because FFmpeg also reads playlists, which would make it open other files and addresses.
_FORMATS = "mp3,flac,aac,mov,matroska,ogg,wav,avi,asf,amr,wv,mpeg,mpegts,nistsphere"
# In other formats a timestamp is not exact to the sample, or the decoder's state depends on all that came before.
_SEEKABLE = ("mp3", "flac")
# An MP3 frame draws on up to nine before it.
_LEAD_IN_FRAMES = 2**15
# Timestamps jitter, and a stated length may leave out the encoder's delay and padding.
_SLACK_SECONDS, _SLACK_PACKETS = 0.1, 4
_LONGEST_GAP_SECONDS = 60
_FAR_END = 2**50
_MP3_FRAME_COUNT = re.compile(rb"(?:Xing|Info)\0\0\0[\x01\x03\x05\x07\x09\x0b\x0d\x0f](.{4})", re.DOTALL)
_FLAC_HEADER = re.compile(rb"fLaC[\0\x80]\0\0\x22")


class FFmpegDecoder:
    def __init__(self, file: BinaryIO, data: FileBytes) -> None:
        self._file = file
        self.findings: set[Finding] = set()
        self._open()
        self._format = self._container.format.name.split(",")[0]
        self.can_seek = self._format in _SEEKABLE
        base = id3_size(data, 0)
        if self._format == "flac" and _FLAC_HEADER.search(data, base + 4):
            raise MediaError(JOINED)
        packets = self._decoded_packets()
        if (first := next(packets, None)) is None:
            raise MediaError("it holds no samples")
        # From a decoded packet, since the header of an HE-AAC file gives half the rate.
        self.rate, self.channels = first[0].sample_rate, first[0].layout.nb_channels
        self.deep_samples = _deep_samples(self._stream, first[0])
        self._short_sound: list[Block] = []
        self.frames = self._count_frames(chain([first], packets), len(data))
        self._compare_with_header(data[base : base + 64])

    def decode_from(self, start: int, count: int) -> tuple[int, Iterator[Block]]:
        if self._short_sound:
            return 0, iter(self._short_sound)
        if not self.can_seek or start <= 2 * _LEAD_IN_FRAMES:
            self.close()
            self._open()
            return 0, self._blocks(self._decoded_packets(), 0)
        self._seek(self._origin + int((start - _LEAD_IN_FRAMES) / self.rate / self._time_base))
        packets = self._decoded_packets()
        first = next(packets, None)
        if first is None or first[0].pts is None or (position := self._position_of(first[0].pts)) > start:
            raise MediaError(f"it is damaged at {start / self.rate:.2f} s")
        return position, self._blocks(chain([first], packets), position)

    def close(self) -> None:
        self._container.close()

    def _open(self) -> None:
        with decoding_errors():
            self._container = open_container(self._file)
        if not self._container.streams.audio:
            raise MediaError("it has no sound track")
        self._stream = self._container.streams.audio[0]
        if self._stream.codec_context is None or self._stream.time_base is None:
            raise MediaError("it cannot be decoded as sound: FFmpeg does not know its codec")
        self._stream.codec_context.thread_count = 1
        self._stream.codec_context.options = {"err_detect": "crccheck+explode"} if self._stream.name == "flac" else {}
        self._time_base = self._stream.time_base
        # Times in a video count from its first picture, which may come before the first sound.
        videos = [track for track in self._container.streams.video if Disposition.attached_pic not in track.disposition]
        tracks = (self._stream, *videos[:1])
        starts = [
            track.start_time * track.time_base for track in tracks if track.time_base and track.start_time is not None
        ]
        self._origin = round(min(starts, default=0) / self._time_base)

    def _count_frames(self, packets: Iterator[tuple[av.AudioFrame, bool]], file_size: int) -> int:
        """Decode to the end of the file. A short sound is kept, so that it is decoded only once."""
        if self.can_seek and file_size > BLOCK_FRAMES:
            self._seek(_FAR_END)
            with decoding_errors():
                last_packet = next(self._container.demux(self._stream))
            position, blocks = self.decode_from(self._position_of(last_packet.pts or 0), 0)
            return position + sum(map(len, blocks))
        frames = 0
        for block in self._blocks(packets, 0):
            frames += len(block)
            self._short_sound.append(block)
            if frames > 8 * BLOCK_FRAMES:
                self._short_sound.clear()
        return frames

    def _compare_with_header(self, head: bytes) -> None:
        packet_frames = self._stream.codec_context.frame_size
        if self._format == "mp3":
            # FFmpeg does not say whether it has read the length or estimated it.
            counted = _MP3_FRAME_COUNT.search(head)
            stated = int.from_bytes(counted[1], "big") * packet_frames if counted else 0
        elif self._format in ("flac", "mov"):
            stated = round((self._stream.duration or 0) * self._time_base * self.rate)
        else:
            return
        slack = 0 if self._format == "flac" else max(_SLACK_SECONDS * self.rate, _SLACK_PACKETS * packet_frames)
        if stated and abs(self.frames - stated) > slack:
            self.findings.add(Finding.HOLDS_MORE if self.frames > stated else Finding.HOLDS_LESS)
        elif stated and self._format == "mov":
            self.frames = min(self.frames, stated)  # without the encoder's padding

    def _seek(self, timestamp: int) -> None:
        with decoding_errors():
            self._container.seek(timestamp, stream=self._stream)

    def _position_of(self, timestamp: int) -> int:
        # Arithmetic on a `Fraction` for each packet would take longer than decoding it.
        return round((timestamp - self._origin) * self.rate * self._time_base.numerator / self._time_base.denominator)

    def _decoded_packets(self) -> Iterator[tuple[av.AudioFrame, bool]]:
        """Yield the sound of each packet that can be decoded, and whether the one before it could not."""
        follows_damage = False
        with decoding_errors():
            for packet in self._container.demux(self._stream):
                try:
                    decoded = packet.decode()
                except av.FFmpegError:
                    follows_damage = True
                    continue
                for frame in decoded:
                    yield frame, follows_damage
                    follows_damage = False

    def _blocks(self, packets: Iterator[tuple[av.AudioFrame, bool]], position: int) -> Iterator[Block]:
        """Yield the sound from `position` on. A gap becomes silence, so that the calls after it keep their times."""
        for frame, follows_damage in packets:
            if (frame.sample_rate, frame.layout.nb_channels) != (self.rate, self.channels):
                raise MediaError(JOINED)
            gap = 0 if frame.pts is None else self._position_of(frame.pts) - position
            if gap > (0 if self.can_seek or follows_damage else _SLACK_SECONDS * self.rate):
                if self._format == "flac" or gap > _LONGEST_GAP_SECONDS * self.rate:
                    raise MediaError(f"it is damaged: {gap / self.rate:.2f} s of its sound are missing")
                self.findings.add(Finding.GAPS)
                yield np.zeros((gap, self.channels), np.float32)
                position += gap
            yield _as_block(frame)
            position += frame.samples


def _as_block(frame: av.AudioFrame) -> Block:
    samples = frame.to_ndarray()
    samples = samples.T if frame.format.is_planar else samples.reshape(frame.samples, -1)
    if samples.dtype.kind == "f":
        return samples.astype(np.float32, copy=False)
    full_scale = 2 ** (8 * samples.itemsize - 1)
    silence = full_scale if samples.dtype.kind == "u" else 0
    return np.asarray((samples.astype(np.float32) - silence) / full_scale, np.float32)


def _deep_samples(stream: av.AudioStream, frame: av.AudioFrame) -> Literal["integer", "float"] | None:
    if frame.format.bits <= 16 or not stream.codec_context.codec.lossless:
        return None
    return "integer" if frame.format.name.startswith("s") else "float"


def open_container(file: BinaryIO) -> av.container.InputContainer:
    file.seek(0)
    return av.open(file, "r", options={"format_whitelist": _FORMATS}, metadata_errors="ignore")


@contextmanager
def decoding_errors(kind: str = "sound") -> Iterator[None]:
    try:
        yield
    except (av.FFmpegError, OSError) as error:
        raise MediaError(f"it cannot be decoded as {kind}: {error.strerror}") from error
