"""Gives the picture that a video shows at a time, decoded by FFmpeg through PyAV."""

import heapq
import io
import math
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
from av.stream import Disposition
from av.video.reformatter import Interpolation
from PIL import Image

from data_contracts.errors import MediaError
from data_contracts.media.ffmpeg import decoding_errors, open_container
from data_contracts.media.images import MAX_PIXELS

# Tables and Matroska files round times to a millisecond, and 0.033 s means the second frame of 30 a second.
_ROUNDING_SECONDS = 0.0006
# Without the last two, the colours would depend on the processor.
_SCALING = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.BITEXACT


class Video:
    """Finds frames by reading forwards, since a seek is not exact in every format. Ask for times in rising order.

    Only the packets from the last key frame before a time are decoded.
    """

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._open()
        first, end, key_frames = math.inf, -math.inf, []
        for number, packet in self._packets:
            if packet.pts is not None:
                if packet.is_keyframe:
                    key_frames.append((packet.pts, number))
                if not packet.is_discard:  # A trimmed video keeps the packets that its first frames need.
                    first, end = min(first, packet.pts), max(end, packet.pts + (packet.duration or 0))
        if not key_frames or end < first:
            raise MediaError("it is damaged: it has no key frame")
        if key_frames != sorted(key_frames):
            raise MediaError("its times run backwards, as when videos are joined end to end: use the parts")
        # These formats store when a frame is decoded, so B-frames can only be timed by counting from the start.
        self._is_counted = self._container.format.name in ("avi", "asf") and self._stream.codec_context.has_b_frames
        self._first_timestamp = int(first)
        self._key_frames = [
            (self._time_of(pts), number) for pts, number in key_frames[: 1 if self._is_counted else None]
        ]
        self.seconds = self._time_of(int(end))
        self._latest = math.inf

    def picture_at(self, seconds: float) -> Image.Image:
        """Return the picture that is on screen this long after the first, upright and with square pixels, in RGB."""
        if not 0 <= seconds <= self.seconds + _ROUNDING_SECONDS:
            raise MediaError(f"the frame is at {seconds:g} s, but the video lasts {self.seconds:.2f} s")
        time = seconds + _ROUNDING_SECONDS
        key_time, key_number = self._key_frames[max(bisect_right(self._key_frames, (time, math.inf)) - 1, 0)]
        # After an error, the next call starts again.
        latest, self._latest = self._latest, math.inf
        with decoding_errors("a video"):
            if time < latest:
                self.close()
                self._open()
            if key_number >= self._packets_read:
                self._frames = self._decode_from(key_number, key_time)
                self._shown = self._next = next(self._frames, None)
            while self._next and self._next[0] <= time:
                self._shown, self._next = self._next, next(self._frames, None)
            if self._shown is None or self._shown[0] > time:
                raise MediaError(f"it is damaged at {seconds:g} s")
            self._latest = time
            return _upright(self._shown[1], float(self._stream.sample_aspect_ratio or 1))

    def close(self) -> None:
        self._container.close()

    def _open(self) -> None:
        self._container = open_container(self._file)
        tracks = [each for each in self._container.streams.video if Disposition.attached_pic not in each.disposition]
        if not tracks:
            raise MediaError("it has no video track")
        self._stream = tracks[0]
        if self._stream.codec_context is None or self._stream.time_base is None:
            raise MediaError("it cannot be decoded as a video: FFmpeg does not know its codec")
        self._time_base = self._stream.time_base
        self._stream.codec_context.thread_count = 1
        self._stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
        self._packets, self._packets_read = enumerate(self._container.demux(self._stream)), 0

    def _time_of(self, timestamp: int) -> float:
        return float((timestamp - self._first_timestamp) * self._time_base)

    def _decode_from(self, key_number: int, key_time: float) -> Iterator[tuple[float, av.VideoFrame]]:
        """Yield each frame from that key frame on, with its time."""
        self._stream.codec_context.flush_buffers()
        timestamps: list[int] = []
        for number, packet in islice(self._packets, key_number - self._packets_read, None):
            self._packets_read = number + 1
            if packet.is_corrupt:
                raise MediaError(f"it is damaged after {key_time:.2f} s")
            if self._is_counted and packet.pts is not None:
                heapq.heappush(timestamps, packet.pts)
            for frame in packet.decode():
                timestamp = heapq.heappop(timestamps) if timestamps else frame.pts
                if timestamp is not None and (time := self._time_of(timestamp)) >= key_time:
                    # FFmpeg paints over damage, which then spreads to the frames that follow.
                    if frame.is_corrupt:
                        raise MediaError(f"it is damaged at {time:.2f} s")
                    yield time, frame


@contextmanager
def open_video(source: Path | bytes) -> Iterator[Video]:
    with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
        with decoding_errors("a video"):
            video = Video(file)
        with closing(video):
            yield video


def _upright(frame: av.VideoFrame, pixel_aspect: float) -> Image.Image:
    width = max(round(frame.width * pixel_aspect), 1)
    if width * frame.height > MAX_PIXELS:
        raise MediaError(f"it has more than {MAX_PIXELS:,} pixels")
    pixels = frame.to_ndarray(width=width, format="rgb24", interpolation=_SCALING, threads=1)
    if matrix := frame.side_data.get("DISPLAYMATRIX"):
        # The pixel at (x, y) is shown at (ax + cy, bx + dy).
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        if abs(b) > abs(a):
            pixels, a, d = pixels.swapaxes(0, 1), c, b
        pixels = pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
    return Image.fromarray(pixels)
