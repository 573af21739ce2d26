"""Synthetic videos in which each frame shows its own number, as eight stripes of black or white."""

import io
from fractions import Fraction

import av
import numpy as np

WIDTH, HEIGHT = 64, 48


def numbered(number):
    """The stripes fill the upper half. A red corner below them tells the eight orientations apart."""
    pixels = np.full((HEIGHT, WIDTH, 3), 128, "u1")
    pixels[: HEIGHT // 2] = 255 * np.unpackbits(np.uint8(number)).repeat(WIDTH // 8)[:, None]
    pixels[HEIGHT // 2 :, :16] = (200, 30, 30)
    return pixels


def number_on(picture):
    """Read the number, and check that the whole picture is the upright one of that number."""
    pixels = np.asarray(picture)
    assert pixels.shape == (HEIGHT, WIDTH, 3)
    number = int(np.packbits(pixels[HEIGHT // 4, 4::8, 1] > 128)[0])
    assert np.abs(pixels.astype(int) - numbered(number)).mean() < 8
    return number


def video_file(times, format="mp4", codec="libx264", *, rate=25, stored=None, prepare=None, options=None):
    """A frame for each time in seconds. `stored` changes its pixels, and `prepare` is given the stream first."""
    pictures = [np.ascontiguousarray((stored or np.asarray)(numbered(number))) for number in range(len(times))]
    buffer = io.BytesIO()
    with av.open(buffer, "w", format=format) as file:
        stream = file.add_stream(codec, rate=rate, height=pictures[0].shape[0], width=pictures[0].shape[1])
        # A key frame comes every 12 frames, and two B-frames lie between the others.
        fixed = {"x264-params": "scenecut=0:b-adapt=0"} if codec == "libx264" else {"sc_threshold": "1000000000"}
        stream.options = {"g": "12", "bf": "2", "threads": "1", "qmax": "10"} | fixed | (options or {})
        is_even = all(abs(time * rate - round(time * rate)) < 1e-6 for time in times)
        stream.codec_context.time_base = time_base = Fraction(1, rate if is_even else 600)
        if prepare:
            prepare(stream)
        for time, pixels in zip(times, pictures, strict=True):
            frame = av.VideoFrame.from_ndarray(pixels)
            frame.pts, frame.time_base = round(time / time_base), time_base
            file.mux(stream.encode(frame))
        file.mux(stream.encode(None))
    return buffer.getvalue()
