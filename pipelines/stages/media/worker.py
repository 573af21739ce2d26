"""The work on one file. Workers import this module, so it stays clear of Dagster and pyarrow."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
import PIL
import soundfile
import soxr

from data_contracts.contract import Value
from data_contracts.errors import MediaError, OpenFarmError
from data_contracts.media.audio import Recording, Sound, clip_windows, encode_wav, open_recording, quantize
from data_contracts.media.features import sound_features
from data_contracts.media.images import decode_image, image_fingerprint, storable_image
from data_contracts.media.spectrogram import render_spectrogram
from data_contracts.support.files import sha256
from pipelines.core.cache import Cache, Prepared
from pipelines.core.member import Member
from pipelines.core.recipe import MAX_CLIP_SECONDS, RECIPE_VERSION, Recipe
from pipelines.leakage import near_copies

# Decoders and tables round a length differently.
_SPAN_TOLERANCE_SECONDS = 0.1


@dataclass(frozen=True, slots=True)
class MediaInput:
    key: str
    media: Member
    spectrogram: Member | None
    span: tuple[float, float] | None
    channel: int | None


@dataclass(frozen=True)
class WorkerConfig:
    """What all the inputs of a build share."""

    cache: Cache
    scratch: Path
    is_audio: bool
    recipe: Recipe
    max_frequency_hz: int
    versions: str


@cache
def library_versions() -> str:
    """All that could change a result. It is part of every cache key."""
    return (
        f"recipe {RECIPE_VERSION}, signatures {near_copies.VERSION}, numpy {np.__version__}, pillow {PIL.__version__}, "
        f"libsndfile {soundfile.__libsndfile_version__}, soxr {soxr.__version__}, librosa {version('librosa')}"
    )


def prepare_batch(config: WorkerConfig, inputs: Sequence[MediaInput]) -> int:
    """Put each input's result in the cache, and return how many were done."""
    if library_versions() != config.versions:
        raise OpenFarmError(
            f"A worker has {library_versions()}, but the build has {config.versions}. Install the same on both."
        )
    if not config.cache.folder.is_dir():
        raise OpenFarmError(f"A worker cannot see {config.cache.folder}. Mount the home at the same path on all.")
    for media_input in inputs:
        try:
            prepared = _prepare_audio(config, media_input) if config.is_audio else _prepare_image(media_input)
        except MediaError as error:
            prepared = Prepared(failure=("undecodable", str(error)))
        config.cache.put(media_input.key, prepared)
    return len(inputs)


def _prepare_image(media_input: MediaInput) -> Prepared:
    data = media_input.media.read()
    image = decode_image(data)
    values: dict[str, Value] = {
        "width_px": image.width,
        "height_px": image.height,
        "content_sha256": image_fingerprint(image),
    }
    return Prepared(values, {"image": storable_image(data, image)}, near_copies.image_signature(image))


def _prepare_audio(config: WorkerConfig, media_input: MediaInput) -> Prepared:
    recipe = config.recipe
    with (
        media_input.media.unpacked(config.scratch) as content,
        open_recording(content, media_input.channel) as recording,
    ):
        rate = recipe.excerpt_rate_hz or recording.rate
        offset, length = _span_in_samples(media_input.span, recording, rate)
        windows = clip_windows(length, int(recipe.excerpt_seconds * rate), recipe.excerpt_strategy)
        kept = sum(count for _, count in windows)
        if kept > MAX_CLIP_SECONDS * rate:
            detail = f"it lasts {kept / rate:.0f} s, over the limit of {MAX_CLIP_SECONDS}: set excerpt_seconds"
            return Prepared(failure=("too_long", detail))
        samples = np.concatenate([recording.read(offset + start, count, rate) for start, count in windows])
    if not len(samples):
        raise MediaError("it holds no samples")
    sound = quantize(Sound(samples, rate))
    # Encoding anew also removes headers, which can differ by label.
    wav = encode_wav(sound)

    if media_input.spectrogram and kept == length:
        data = media_input.spectrogram.read()
        picture = storable_image(data, decode_image(data))
    else:
        size = (recipe.spectrogram_width, recipe.spectrogram_height)
        picture = render_spectrogram(sound, config.max_frequency_hz, size)

    times = [
        {"start_sec": round((offset + start) / rate, 6), "end_sec": round((offset + start + count) / rate, 6)}
        for start, count in windows
    ]
    values: dict[str, Value] = {
        **sound_features(sound),
        "sample_rate_hz": rate,
        "channels": 1,
        "source_duration_sec": round(recording.frames / recording.rate, 6),
        "source_sample_rate_hz": recording.rate,
        "source_channels": recording.channels,
        "excerpt_strategy": recipe.excerpt_strategy if kept < length else None,
        "excerpt_windows_sec": json.dumps(times),
        "content_sha256": sha256(wav),
    }
    return Prepared(values, {"audio": wav, "spectrogram": picture}, near_copies.audio_signature(sound))


def _span_in_samples(span: tuple[float, float] | None, recording: Recording, rate: int) -> tuple[int, int]:
    length = recording.length_at(rate)
    if span is None:
        return 0, length
    start, end = (round(seconds * rate) for seconds in span)
    if start >= length or end > length + _SPAN_TOLERANCE_SECONDS * rate:
        raise MediaError(f"the call ends at {span[1]:g} s, but the recording lasts {length / rate:.2f} s")
    return start, min(end, length) - start
