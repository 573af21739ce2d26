"""Runs a frozen Hugging Face encoder on one row at a time, so that an embedding never depends on a batch."""

import copy
import math
import threading
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import torch
import transformers
from PIL.Image import Image, Resampling
from PIL.Image import new as new_image

from data_contracts.errors import OpenFarmError, list_some
from data_contracts.media.audio import Samples, Sound
from evals.models.probe import Embedding
from evals.models.threads import in_threads, thread_count
from evals.models.windows import mean_over_windows

InputKind = Literal["audio", "image", "text"]

_TOWERS: dict[InputKind, str] = {"audio": "audio_model", "image": "vision_model", "text": "text_model"}
_MAIN_INPUTS: dict[str, InputKind] = {
    "input_values": "audio",
    "input_features": "audio",
    "pixel_values": "image",
    "input_ids": "text",
}
# Checkpoints often lack these, and no hidden state passes through them.
_UNUSED_WEIGHTS = ("pooler", "masked_spec_embed", "decoder", "num_batches_tracked")
_MOST_LAYERS = 5
_AST, _AST_FRAMES_PER_S = "audio-spectrogram-transformer", 100
_MOST_TOKENS = 512


class Encoder:
    def __init__(self, location: str | Path, revision: str | None) -> None:
        self._location, self._revision = str(location), revision
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        model, loading = self._load(transformers.AutoModel, dtype=torch.float32, output_loading_info=True)
        if missing := [key for key in loading["missing_keys"] if not any(part in key for part in _UNUSED_WEIGHTS)]:
            raise OpenFarmError(
                f"{location} has no weights for {list_some(sorted(missing), 3)}, which would be random. "
                "Name a whole checkpoint, or score its embeddings with --embeddings."
            )
        model = model.to(torch.accelerator.current_accelerator(check_available=True) or "cpu").eval()
        self._config, self._device, self._weights = model.config, model.device, list(model.parameters())
        self.towers: dict[InputKind, Any] = {
            medium: getattr(model, name) for medium, name in _TOWERS.items() if hasattr(model, name)
        }
        """A tower is the part of the model that takes one medium. CLIP and CLAP have two."""
        if not self.towers and model.main_input_name in _MAIN_INPUTS:
            has_decoder = getattr(model.config, "is_encoder_decoder", False)
            self.towers = {_MAIN_INPUTS[model.main_input_name]: model.get_encoder() if has_decoder else model}
        if not self.towers:
            raise OpenFarmError(f"{location} takes no sound, picture or text. Score its embeddings with --embeddings.")

    def embed_all(self, inputs: Iterable[Sound | Image | str]) -> Iterator[Embedding]:
        """Yield the embeddings in order. On a processor, each thread embeds one input at a time."""
        if self._device.type != "cpu":
            yield from map(self.embed, inputs)
            return
        inputs, of_thread, threads_before = iter(inputs), threading.local(), torch.get_num_threads()

        def embed(given: Sound | Image | str) -> Embedding:
            if not hasattr(of_thread, "encoder"):
                torch.set_num_threads(1)
                of_thread.encoder = copies.pop()
            encoder: Encoder = of_thread.encoder
            return encoder.embed(given)

        torch.set_num_threads(1)
        try:
            yield from map(self.embed, islice(inputs, 1))  # This loads the processor, which two threads must not do.
            copies = list(self._copies)
            yield from in_threads(embed, inputs)
        finally:
            torch.set_num_threads(threads_before)

    @cached_property
    def _copies(self) -> list[Self]:
        """Return a copy for each thread, with shared weights. Some models change as they run, as Whisper does here."""
        return [copy.deepcopy(self, {id(weight): weight for weight in self._weights}) for _ in range(thread_count())]

    def embed(self, given: Sound | Image | str) -> Embedding:
        """Return the mean over time or space of a few evenly spaced layers, the last among them."""
        if isinstance(given, Sound):
            rate = self._feature_extractor.sampling_rate
            return mean_over_windows(self._embed_window, given, rate, self._most_samples)
        if isinstance(given, str):
            limit = min(self._tokenizer.model_max_length, _MOST_TOKENS)
            batch = self._tokenizer(given, truncation=True, max_length=limit, return_tensors="pt")
            return _pooled(self._hidden_states("text", batch))
        return _pooled(self._hidden_states("image", self._whole_picture(given)))

    def _whole_picture(self, image: Image) -> Any:
        """Stretch the picture to the model's input. Most processors would crop its centre, and lose the edges."""
        if self._input_size is None:
            return self._image_processor(image, return_tensors="pt")
        stretched = image.resize(self._input_size, Resampling.BICUBIC)
        batch = self._image_processor(stretched, do_resize=False, do_center_crop=False, return_tensors="pt")
        if self._config.model_type == "vit_mae":  # It would shuffle the patches, and hide three quarters of them.
            embeddings = self.towers["image"].embeddings
            embeddings.config.mask_ratio = 0.0
            batch["noise"] = torch.arange(embeddings.patch_embeddings.num_patches, dtype=torch.float32)[None]
        return batch

    @cached_property
    def _input_size(self) -> tuple[int, int] | None:
        """Return the width and height that the model takes, or None if its processor accepts any size."""
        pixels = self._image_processor(new_image("RGB", (224, 224)), return_tensors="pt")["pixel_values"]
        return (pixels.shape[3], pixels.shape[2]) if pixels.ndim == 4 else None

    @cached_property
    def _most_samples(self) -> int | None:
        """Return how much sound the model takes at a time. AST, Whisper and CLAP each state it in their own way."""
        extractor = self._feature_extractor
        if self._config.model_type == _AST:
            return int(extractor.max_length * extractor.sampling_rate // _AST_FRAMES_PER_S)
        return getattr(extractor, "n_samples", None) or getattr(extractor, "nb_max_samples", None)

    def _embed_window(self, window: Samples) -> Embedding:
        extractor, kind = self._feature_extractor, self._config.model_type
        if kind == "whisper":
            return _pooled(self._hidden_states("audio", self._shorten_whisper(window)))
        batch = extractor(window, sampling_rate=extractor.sampling_rate, return_tensors="pt")
        states = self._hidden_states("audio", batch)
        if kind == _AST and self._most_samples:
            # It gives two summary tokens, then the patches of one band after another, padded to one length.
            bands = (self._config.num_mel_bins - self._config.patch_size) // self._config.frequency_stride + 1
            over_time = [state[2:].unflatten(0, (bands, -1)).mean(dim=0) for state in states]
            states = [state[: math.ceil(len(state) * (len(window) / self._most_samples))] for state in over_time]
        return _pooled(states)

    def _shorten_whisper(self, window: Samples) -> Any:
        """Run Whisper on the clip's frames only. Padding to 30 s would change the embedding, and take far longer."""
        extractor, encoder = self._feature_extractor, self.towers["audio"]
        share = len(window) / extractor.n_samples
        positions = self._whisper_positions[: math.ceil(len(self._whisper_positions) * share)]
        encoder.embed_positions = torch.nn.Embedding.from_pretrained(positions)
        encoder.config.max_source_positions = len(positions)
        # With this much silence after the clip, every frame that hears it is as it would be in 30 s.
        length = min(len(window) + 2 * extractor.n_fft, extractor.n_samples)
        batch = extractor(window, sampling_rate=extractor.sampling_rate, max_length=length, return_tensors="pt")
        batch["input_features"] = batch["input_features"][..., : 2 * len(positions)]
        return batch

    @cached_property
    def _whisper_positions(self) -> torch.Tensor:
        return self.towers["audio"].embed_positions.weight.detach()

    def _hidden_states(self, medium: InputKind, batch: transformers.BatchFeature) -> list[torch.Tensor]:
        try:
            with torch.inference_mode():
                output = self.towers[medium](**batch.to(self._device), output_hidden_states=True)
            # Many models normalise their last layer only in `last_hidden_state`.
            return [state[0] for state in (*(output.hidden_states or ())[:-1], output.last_hidden_state)]
        except (AttributeError, TypeError, ValueError, RuntimeError) as error:
            raise self._unusable(error) from error

    @cached_property
    def _feature_extractor(self) -> Any:
        return self._load(transformers.AutoFeatureExtractor)

    @cached_property
    def _image_processor(self) -> Any:
        try:
            return self._load(transformers.AutoImageProcessor, backend="pil")
        except OpenFarmError as error:
            if not isinstance(error.__cause__, ImportError):
                raise
        # Some processors exist only for torchvision. ViT's needs none, and takes their size, mean and deviation.
        return self._load(transformers.ViTImageProcessorPil)

    @cached_property
    def _tokenizer(self) -> Any:
        return self._load(transformers.AutoTokenizer)

    def _load(self, kind: Any, **options: object) -> Any:
        try:
            return kind.from_pretrained(self._location, revision=self._revision, trust_remote_code=False, **options)
        except (OSError, ValueError, ImportError, RuntimeError) as error:
            raise self._unusable(error) from error

    def _unusable(self, error: Exception) -> OpenFarmError:
        reason = " ".join(str(error).split())[:400]
        if "trust_remote_code" in str(error):
            reason = "it needs code of its own, and no remote code is run here."
        return OpenFarmError(
            f"{self._location} cannot be used as an encoder: {reason} "
            "You can embed the rows yourself, and score them with --embeddings."
        )


def _pooled(states: Sequence[torch.Tensor]) -> Embedding:
    layers = np.linspace(len(states) - 1, 0, min(_MOST_LAYERS, len(states))).round().astype(int)[::-1].tolist()
    # A transformer gives positions by channels, and a convolution channels by height by width.
    return {
        n: (states[n].mean(dim=0) if states[n].ndim == 2 else states[n].flatten(1).mean(dim=1)).cpu().numpy()
        for n in layers
    }
