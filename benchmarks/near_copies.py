"""Recall, false pairs and cost of the near-copy search.

    python -m benchmarks.near_copies [--clips dataset.zip] [--scale 7000]

Copies are planted among the real CatMeows clips, generated shrill calls, and pictures that are generated or cropped
from the sample photographs of scikit-learn and matplotlib.
"""

import argparse
import io
import os
import tempfile
import time
import tracemalloc
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, TypeVar

import numpy as np
import soundfile as sf
import soxr
from numpy.random import Generator
from PIL import Image

from data_contracts.media.audio import Sound, decode_audio, quantize
from data_contracts.media.images import decode_image, encode_jpeg
from pipelines.leakage.near_copies import audio_signature, find_pairs, image_signature

Item = TypeVar("Item")
Change = Callable[[Item, Generator], Item]


def regain(sound: Sound, rng: Generator) -> Sound:
    gain = min(10 ** rng.uniform(-1, 0.5), 0.99 / np.abs(sound.samples).max())
    return quantize(Sound(sound.samples * np.float32(gain), sound.rate))


def resample(sound: Sound, rng: Generator) -> Sound:
    rate = int(rng.choice([rate for rate in (11_025, 16_000, 22_050, 44_100, 48_000) if rate != sound.rate]))
    return quantize(Sound(soxr.resample(sound.samples, sound.rate, rate), rate))


def trim(sound: Sound, rng: Generator) -> Sound:
    cut = int(len(sound.samples) * rng.uniform(0.02, 0.2))
    start = int(rng.integers(cut + 1))
    return Sound(sound.samples[start : start + len(sound.samples) - cut], sound.rate)


def as_mp3(sound: Sound, kbps: int) -> Sound:
    # libsndfile takes a level between the highest and lowest bitrate that MP3 has for the sample rate.
    lowest, highest = (32, 320) if sound.rate >= 32_000 else (8, 160) if sound.rate >= 16_000 else (8, 64)
    level = min((highest - kbps) / (highest - lowest), 0.99)
    file = io.BytesIO()
    sf.write(file, sound.samples, sound.rate, format="MP3", bitrate_mode="CONSTANT", compression_level=level)
    return decode_audio(file.getvalue())


def mp3(sound: Sound, rng: Generator) -> Sound:
    """An ordinary bitrate for mono at the sample rate."""
    return as_mp3(sound, int(rng.choice((64, 96, 128, 192) if sound.rate >= 32_000 else (24, 32, 48, 64))))


def resize(image: Image.Image, rng: Generator) -> Image.Image:
    scale = 2 ** rng.uniform(-1, 1)
    method = (Image.Resampling.BILINEAR, Image.Resampling.BICUBIC, Image.Resampling.LANCZOS)[rng.integers(3)]
    return image.resize((round(image.width * scale), round(image.height * scale)), method)


def recompress(image: Image.Image, rng: Generator) -> Image.Image:
    return decode_image(encode_jpeg(image, int(rng.integers(60, 96))))


def all_of(*changes: Change[Item]) -> Change[Item]:
    def change(item: Item, rng: Generator) -> Item:
        for step in changes:
            item = step(item, rng)
        return item

    return change


SOUND_CHANGES: dict[str, Change[Sound]] = {
    "gain": regain,
    "resampling": resample,
    "MP3": mp3,
    "trimming": trim,
    "all four": all_of(resample, trim, regain, mp3),
    "16 kbit/s": lambda sound, _: as_mp3(sound, 16),
    "8 kbit/s": lambda sound, _: as_mp3(sound, 8),
}
PICTURE_CHANGES: dict[str, Change[Image.Image]] = {
    "resizing": resize,
    "JPEG": recompress,
    "both": all_of(resize, recompress),
}


def synthetic_call(rng: Generator, seconds: float = 1.2, rate: int = 8000, pitch_hz: float = 500) -> Sound:
    """A wavering note with harmonics, over faint noise. All calls of one pitch sound much alike."""
    times = np.arange(int(seconds * rate)) / rate
    pitch, loudness = (np.interp(times, np.arange(0, seconds + 1, 0.1), row) for row in _wobbles(rng, seconds))
    phase = 2 * np.pi * np.cumsum(pitch_hz * (1 + 0.05 * pitch)) / rate
    voice = sum(np.sin(order * phase) / order for order in range(1, 6) if 1.2 * order * pitch_hz < rate / 2)
    samples = 0.05 * voice * np.exp(loudness / 3) + rng.normal(0, 0.003, len(times))
    return quantize(Sound(samples.astype(np.float32), rate))


def _wobbles(rng: Generator, seconds: float) -> np.ndarray:
    return rng.normal(size=(2, len(np.arange(0, seconds + 1, 0.1))))


def shrill_call(rng: Generator, seconds: float, rate: int, lowest_hz: float) -> Sound:
    """A call with nothing below `lowest_hz`, like a denoised recording of birds."""
    samples = synthetic_call(rng, seconds, rate, pitch_hz=1.3 * lowest_hz).samples
    spectrum = np.fft.rfft(samples) * (np.fft.rfftfreq(len(samples), 1 / rate) > lowest_hz)
    return quantize(Sound(np.fft.irfft(spectrum, len(samples)).astype(np.float32), rate))


def synthetic_picture(rng: Generator, side: int = 140) -> Image.Image:
    """Clouds whose detail falls off with frequency, as a photograph's does."""
    frequency = np.hypot(np.fft.fftfreq(side)[:, None], np.fft.rfftfreq(side)) + 1 / side
    grey = np.fft.irfft2(np.fft.rfft2(rng.normal(size=(side, side))) / frequency**1.3)
    return Image.fromarray(np.clip(128 + 45 * (grey - grey.mean()) / grey.std(), 0, 255).astype(np.uint8)).convert(
        "RGB"
    )


def photograph_crops(side: int = 140, step: int = 35) -> Iterator[Image.Image]:
    """Neighbouring crops overlap by three quarters, so they look alike and are no copies."""
    from matplotlib import cbook
    from sklearn.datasets import load_sample_images

    portrait = Path(str(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)))
    for photograph in (decode_image(portrait.read_bytes()), *map(Image.fromarray, load_sample_images().images)):
        for top in range(0, photograph.height - side, step):
            for left in range(0, photograph.width - side, step):
                yield photograph.crop((left, top, left + side, top + side))


def as_frame(image: Image.Image, contrast: float = 1, floor: int = 0) -> Image.Image:
    return decode_image(encode_jpeg(image.point(lambda value: round(floor + contrast * value))))


def planted_rows(
    title: str,
    medium: Literal["audio", "image"],
    originals: Mapping[str, Item],
    changes: Mapping[str, Change[Item]],
    sign: Callable[[Item], bytes | None],
) -> Iterator[str]:
    """One search over the originals and a copy of each for every change. A copy that is not judged is a miss."""
    rng = np.random.default_rng(0)
    signatures = {(name, ""): sign(item) for name, item in originals.items()}
    names = [name for name in originals if signatures[name, ""]]
    signatures |= {(name, how): sign(change(originals[name], rng)) for how, change in changes.items() for name in names}
    judged = [(key, signature) for key, signature in signatures.items() if signature]
    pairs = {(judged[i][0], judged[j][0]) for i, j in find_pairs(medium, len(judged), lambda at: judged[at][1])}
    found = ", ".join(f"{how} {np.mean([((n, ''), (n, how)) in pairs for n in names]):.1%}" for how in changes)
    others = sorted({tuple(sorted((a, b))) for (a, _), (b, _) in pairs if a != b})
    listed = "; ".join(" and ".join(pair) for pair in others[:5]) or "none"
    yield f"| {title} | {len(names)} of {len(originals)} | {found} | {len(others) or ''} {listed} |"


def recall_rows(clips: Path) -> Iterator[str]:
    rng = np.random.default_rng(1)
    with zipfile.ZipFile(clips) as archive:
        meows = {Path(name).stem: decode_audio(archive.read(name)) for name in archive.namelist() if ".wav" in name}
    yield from planted_rows("Real meows", "audio", meows, SOUND_CHANGES, audio_signature)
    hard = {"all four": SOUND_CHANGES["all four"]}
    short = {name: _loudest(sound, 0.25) for name, sound in meows.items()}
    yield from planted_rows("Their loudest 0.25 s", "audio", short, hard, audio_signature)
    hens = {str(number): shrill_call(rng, 15, 16_000, 2000) for number in range(40)}
    yield from planted_rows("Generated, 15 s, above 2 kHz", "audio", hens, hard, audio_signature)
    crops = list(photograph_crops())
    clouds = [synthetic_picture(rng) for _ in range(400)]
    for source, pictures in (("Photograph crops", crops), ("Generated pictures", clouds)):
        for look, contrast, floor in (("", 1, 0), (", dark", 0.15, 0), (", low contrast", 0.2, 110)):
            frames = {str(number): as_frame(picture, contrast, floor) for number, picture in enumerate(pictures)}
            yield from planted_rows(source + look, "image", frames, PICTURE_CHANGES, image_signature)


def _loudest(sound: Sound, seconds: float) -> Sound:
    count = int(seconds * sound.rate)
    energy = np.cumsum(np.square(sound.samples, dtype=np.float64))
    start = int((energy[count:] - energy[:-count]).argmax())
    return Sound(sound.samples[start : start + count], sound.rate)


def cost(count: int) -> tuple[float, float, float, int]:
    """CPU seconds to sign and to search, the search's peak megabytes, and false pairs. One clip in 50 is a copy."""
    rng = np.random.default_rng(count)
    signing, ends = 0.0, [0]
    with tempfile.TemporaryFile() as store:
        sound = synthetic_call(rng, rate=44_100)
        for number in range(count):
            sound = trim(sound, rng) if number % 50 == 1 else synthetic_call(rng, rate=44_100)
            started = time.process_time()
            signature = audio_signature(sound)
            signing += time.process_time() - started
            ends.append(ends[-1] + store.write(signature or b""))

        def load(item: int) -> bytes:
            store.seek(ends[item])
            return store.read(ends[item + 1] - ends[item])

        started = time.process_time()
        pairs = find_pairs("audio", count, load)
        searching = time.process_time() - started
        tracemalloc.start()
        find_pairs("audio", count, load)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return signing, searching, peak / 1e6, sum((i % 50, j - i) != (0, 1) for i, j in pairs)


def cost_rows(largest: int) -> Iterator[str]:
    costs = {count: cost(count) for count in (largest // 10, largest)}
    for count, (signing, searching, megabytes, false) in costs.items():
        growth = (signing + searching) / sum(costs[largest // 10][:2])
        times = f"{1000 * signing / count:.2f} | {1000 * searching / count:.2f} | {growth:.1f}"
        yield f"| {count:,} | {times} | {megabytes:.0f} | {false} |"


def print_table(header: Sequence[str], rows: Iterator[str]) -> None:
    print(f"| {' | '.join(header)} |\n|{' --- |' * len(header)}")
    for row in rows:
        print(row, flush=True)
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    clips = Path(os.environ.get("OPENFARM_TEST_DATA", "."), "catmeows", "dataset.zip")
    parser.add_argument("--clips", type=Path, default=clips, help="the CatMeows archive")
    parser.add_argument("--scale", type=int, default=7000, help="how many clips the larger timed search has")
    args = parser.parse_args()
    if not args.clips.is_file():
        parser.error(f"{args.clips} is missing. Give --clips the dataset.zip of Zenodo record 4008297.")
    print_table(("Originals", "Judged", "Copies found", "Pairs not planted"), recall_rows(args.clips))
    header = ("Clips", "Signing, ms a clip", "Search, ms a clip", "Relative time", "Search, peak MB", "False pairs")
    print_table(header, cost_rows(args.scale))


if __name__ == "__main__":
    main()
