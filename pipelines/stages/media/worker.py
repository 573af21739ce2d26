"""Prepares the media of one file at a time. Workers import this module, so it avoids Dagster and pyarrow."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import version
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
import PIL
import soundfile
import soxr
from PIL.Image import Image

from data_contracts.contract import Value
from data_contracts.errors import MediaError, OpenFarmError
from data_contracts.media.audio import Recording, encode_wav, open_recording
from data_contracts.media.clips import Excerpting, TooLong, cut_clip
from data_contracts.media.deep_images import DeepImage, Scale
from data_contracts.media.features import is_mostly_above
from data_contracts.media.findings import Finding
from data_contracts.media.images import decode_image, encode_png, image_fingerprint, read_image, storable_image
from data_contracts.media.spectrogram import render_spectrogram
from data_contracts.support.code_digest import code_digest
from data_contracts.support.files import sha256
from pipelines.core.cache import Cache, CacheEntry, Notes
from pipelines.core.member import Member
from pipelines.core.recipe import Recipe
from pipelines.leakage import near_copies

if TYPE_CHECKING:
    from data_contracts.media.video import Video

_OPENING_FRAMES = 2**16


@dataclass(frozen=True, slots=True)
class MediaInput:
    key: str
    media: Member
    spectrogram: Member | None = None
    span: tuple[float, float] | None = None
    channel: int | None = None
    scale: Scale | None = None
    """A picture of more than 8 bits is shown on this scale. Without one, only its range of values is noted."""
    fingerprint_of: Literal["opening", "whole"] | None = None
    """If set, the worker hashes this part of the recording and cuts no clip."""


@dataclass(frozen=True)
class WorkerConfig:
    cache: Cache
    scratch: Path
    is_audio: bool
    recipe: Recipe
    max_frequency_hz: int
    versions: str


@cache
def worker_versions() -> str:
    """Describe the code and the libraries that prepare media. The text is part of every cache key."""
    code = code_digest(__name__, "pipelines.core.recipe", "pipelines.leakage.near_copies", "data_contracts.media")
    return (
        f"code {code[:16]}, numpy {np.__version__}, pillow {PIL.__version__}, "
        f"libsndfile {soundfile.__libsndfile_version__}, soxr {soxr.__version__}, librosa {version('librosa')}, "
        f"av {version('av')}, tifffile {version('tifffile')}, imagecodecs {version('imagecodecs')}"
    )


def prepare_batch(config: WorkerConfig, inputs: Sequence[MediaInput]) -> int:
    """Put each input's result in the cache, and return how many were done."""
    if worker_versions() != config.versions:
        raise OpenFarmError(
            f"A worker has {worker_versions()}, but the build has {config.versions}. Install the same on both."
        )
    if not config.cache.folder.is_dir():
        raise OpenFarmError(f"A worker cannot see {config.cache.folder}. Mount the home at the same path on all.")
    # Once glibc has freed a block this large, it keeps freed memory. Otherwise it hands each clip's arrays back to
    # the system, and getting them again takes a quarter of the time.
    np.empty(30 * 2**20, np.uint8)
    for _, of_one_file in groupby(inputs, lambda media_input: media_input.media.sha256):
        for media_input, entry in _prepare_file(config, list(of_one_file)):
            config.cache.put(media_input.key, entry)
    return len(inputs)


def _prepare_file(config: WorkerConfig, inputs: Sequence[MediaInput]) -> Iterator[tuple[MediaInput, CacheEntry]]:
    """Yield the result for each input from one file, which is unpacked, checked and opened only once."""
    with ExitStack() as stack:
        try:
            prepare = _open(config, inputs[0].media, any(each.span for each in inputs), stack)
        except MediaError as error:
            yield from ((media_input, _undecodable(error)) for media_input in inputs)
            return
        for media_input in inputs:
            try:
                entry = prepare(media_input)
            except MediaError as error:
                entry = _undecodable(error)
            yield media_input, entry


def _open(config: WorkerConfig, file: Member, has_spans: bool, stack: ExitStack) -> Callable[[MediaInput], CacheEntry]:
    """Open a file until `stack` closes, and return the function that prepares an input from it."""
    if not (config.is_audio or has_spans):
        return _prepare_image
    content = stack.enter_context(file.unpacked(config.scratch, config.cache))
    if config.is_audio:
        return partial(_prepare_audio, config, stack.enter_context(open_recording(content)))
    from data_contracts.media.video import open_video  # Most builds never need PyAV.

    return partial(_prepare_frame, stack.enter_context(open_video(content)))


def _undecodable(error: MediaError) -> CacheEntry:
    return CacheEntry(failure=("undecodable", str(error)))


def _prepare_image(media_input: MediaInput) -> CacheEntry:
    data = media_input.media.read()
    image = read_image(data)
    if not isinstance(image, DeepImage):
        fingerprint = image_fingerprint(image)
    elif media_input.scale:
        fingerprint, image = image.fingerprint(), image.shown(media_input.scale)
    else:
        return CacheEntry(notes=Notes(value_range=image.own_scale()))
    return _picture_entry(image, fingerprint, storable_image(data, image))


def _prepare_frame(video: "Video", media_input: MediaInput) -> CacheEntry:
    if media_input.span is None:
        raise MediaError("its row has no start, so no frame can be chosen")
    image = video.picture_at(media_input.span[0])
    return _picture_entry(image, image_fingerprint(image), encode_png(image))


def _picture_entry(image: Image, fingerprint: str, stored: bytes) -> CacheEntry:
    values: dict[str, Value] = {"width_px": image.width, "height_px": image.height, "content_sha256": fingerprint}
    return CacheEntry(values, {"image": stored}, near_copies.image_signature(image))


def _prepare_audio(config: WorkerConfig, recording: Recording, media_input: MediaInput) -> CacheEntry:
    if media_input.fingerprint_of:
        frames = recording.frames if media_input.fingerprint_of == "whole" else min(recording.frames, _OPENING_FRAMES)
        fingerprint, is_constant = recording.fingerprint(frames)
        return CacheEntry(notes=Notes(fingerprint=fingerprint, is_constant=is_constant))

    recipe = config.recipe
    excerpting = Excerpting(recipe.excerpt_seconds, recipe.excerpt_strategy, recipe.excerpt_rate_hz)
    try:
        clip = cut_clip(recording, excerpting, media_input.span, media_input.channel)
    except TooLong as error:
        return CacheEntry(failure=("too_long", f"{error}: set excerpt_seconds"))
    # Encoding anew also removes headers, which can differ by label.
    wav, findings = encode_wav(clip.sound), set(clip.findings)

    if media_input.spectrogram and clip.is_whole:
        data = media_input.spectrogram.read()
        picture = storable_image(data, decode_image(data))
    else:
        size = (recipe.spectrogram_width, recipe.spectrogram_height)
        picture = render_spectrogram(clip.sound, config.max_frequency_hz, size)
        if is_mostly_above(clip.spectrum, config.max_frequency_hz / (clip.sound.rate / 2)):
            findings.add(Finding.ABOVE_SPECTROGRAM)

    values = clip.values | {"content_sha256": sha256(wav)}
    notes = Notes(findings=tuple(sorted(finding.name for finding in findings)))
    return CacheEntry(
        values, {"audio": wav, "spectrogram": picture}, near_copies.audio_signature(clip.sound), notes=notes
    )
