"""Runs a frozen Hugging Face encoder on one row at a time, so that an embedding never depends on a batch."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import soxr
import torch
import transformers
from PIL.Image import Image, Resampling
from PIL.Image import new as new_image

from data_contracts.errors import OpenFarmError, list_some
from data_contracts.media.audio import Sound
from evals.models.probe import Embedding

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
_LONGEST_WINDOW_S, _SHORTEST_WINDOW_S = 20, 0.05
_AST_FRAMES_PER_S = 100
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
        self._config, self._device = model.config, model.device
        self.towers: dict[InputKind, Any] = {
            medium: getattr(model, name) for medium, name in _TOWERS.items() if hasattr(model, name)
        }
        """A tower is the part of the model that takes one medium. CLIP and CLAP have two."""
        if not self.towers and model.main_input_name in _MAIN_INPUTS:
            has_decoder = getattr(model.config, "is_encoder_decoder", False)
            self.towers = {_MAIN_INPUTS[model.main_input_name]: model.get_encoder() if has_decoder else model}
        if not self.towers:
            raise OpenFarmError(f"{location} takes no sound, picture or text. Score its embeddings with --embeddings.")

    def embed(self, given: Sound | Image | str) -> Embedding:
        """Return the mean over time or space of a few evenly spaced layers, the last among them."""
        if isinstance(given, Sound):
            windows = list(self._embed_windows(given))
            return {layer: np.mean([window[layer] for window in windows], axis=0) for layer in windows[0]}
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

    def _embed_windows(self, sound: Sound) -> Iterator[Embedding]:
        """Embed a clip in equal windows, each short enough for the model, so that none of it is lost."""
        extractor, kind = self._feature_extractor, self._config.model_type
        rate = extractor.sampling_rate
        samples = sound.samples if sound.rate == rate else soxr.resample(sound.samples, sound.rate, rate)
        is_ast = kind == "audio-spectrogram-transformer"
        # Where AST, Whisper and CLAP each state how much they take.
        longest = extractor.max_length * rate // _AST_FRAMES_PER_S if is_ast else _LONGEST_WINDOW_S * rate
        longest = getattr(extractor, "n_samples", None) or getattr(extractor, "nb_max_samples", longest)
        for window in np.array_split(samples, max(1, math.ceil(len(samples) / longest))):
            window = np.pad(window, (0, max(0, int(_SHORTEST_WINDOW_S * rate) - len(window))))
            batch, share = extractor(window, sampling_rate=rate, return_tensors="pt"), len(window) / longest
            if kind == "whisper":
                batch["input_features"] = self._shorten_whisper(batch["input_features"], share)
            states = self._hidden_states("audio", batch)
            if is_ast:  # two summary tokens, then the patches of one band after another, padded to one length
                bands = (self._config.num_mel_bins - self._config.patch_size) // self._config.frequency_stride + 1
                over_time = [state[2:].unflatten(0, (bands, -1)).mean(dim=0) for state in states]
                states = [state[: math.ceil(len(state) * share)] for state in over_time]
            yield _pooled(states)

    def _shorten_whisper(self, features: torch.Tensor, share: float) -> torch.Tensor:
        """Run Whisper on the clip's frames only. Padding to 30 s would change the embedding, and take far longer."""
        positions = self._whisper_positions[: math.ceil(len(self._whisper_positions) * share)]
        encoder = self.towers["audio"]
        encoder.embed_positions = torch.nn.Embedding.from_pretrained(positions)
        encoder.config.max_source_positions = len(positions)
        return features[..., : 2 * len(positions)]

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
