"""Synthetic sound and picture files, of kinds that Pillow and libsndfile write and of some that they do not."""

import io
import struct
import zlib

import numpy as np
import soundfile as sf
from PIL import Image

RATE = 8000


def noise(seed=0, shape=RATE):
    return np.random.default_rng(seed).integers(-9000, 9000, shape).astype(np.int16)


def sound_file(samples, rate=RATE, format="WAV", subtype=None, endian=None):
    buffer = io.BytesIO()
    sf.write(buffer, samples, rate, subtype, endian, format)
    return buffer.getvalue()


def scene(seed=0):
    """A smooth pattern that runs from 0 to 1."""
    coarse = Image.fromarray(np.random.default_rng(seed).random((6, 8)).astype("f"))
    values = np.asarray(coarse.resize((64, 48), Image.Resampling.BICUBIC), float)
    return (values - values.min()) / np.ptp(values)


def png_chunk(name, body):
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def png(samples, height=None):
    samples = np.atleast_3d(samples)
    colour = {1: 0, 2: 4, 3: 2, 4: 6}[samples.shape[2]]
    header = struct.pack(">IIBBxxx", samples.shape[1], height or len(samples), 8 * samples.itemsize, colour)
    rows = b"".join(b"\0" + row.astype(row.dtype.newbyteorder(">")).tobytes() for row in samples)
    chunks = png_chunk(b"IHDR", header) + png_chunk(b"IDAT", zlib.compress(rows)) + png_chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + chunks


def tiff(samples, order="<", deflate=False, tags=None):
    samples = np.atleast_3d(samples)
    height, width, channels = samples.shape
    strip = samples.astype(samples.dtype.newbyteorder(order)).tobytes()
    strip = zlib.compress(strip) if deflate else strip
    entries = {256: width, 257: height, 258: 8 * samples.itemsize, 259: 8 if deflate else 1}
    entries |= {262: 2 if channels > 1 else 1, 273: 8, 277: channels, 278: height, 279: len(strip)}
    entries |= {339: "uif".index(samples.dtype.kind) + 1} | (tags or {})
    directory = b"".join(struct.pack(f"{order}HHII", tag, 4, 1, value) for tag, value in sorted(entries.items()))
    head = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HI", 42, 8 + len(strip))
    return head + strip + struct.pack(f"{order}H", len(entries)) + directory + bytes(4)


def ffmpeg_file(samples, rate=RATE, format="ipod", codec="aac", *, video=False, delay=0.0, drop=()):
    """Mono sound, which may follow the first picture by `delay` seconds, and lack the packets numbered in `drop`."""
    import av

    buffer = io.BytesIO()
    with av.open(buffer, "w", format=format) as file:
        stream = file.add_stream(codec, rate=rate, layout="mono")
        packets = []
        if video:
            pictures = file.add_stream("mpeg4", rate=5, width=32, height=32)
            for _ in range(int(5 * (delay + len(samples) / rate))):
                packets += pictures.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), "u1")))
            packets += pictures.encode(None)
        frame = av.AudioFrame.from_ndarray(np.asarray(samples, "f")[None], format="fltp", layout="mono")
        frame.sample_rate, frame.pts = rate, round(delay * rate)
        sound = [*stream.encode(frame), *stream.encode(None)]
        file.mux(packets + [packet for number, packet in enumerate(sound) if number not in drop])
    return buffer.getvalue()
