"""Runs an ONNX encoder that takes the samples of a sound, such as Perch 2 or BirdNET."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from pydantic import Field, ValidationError

from data_contracts.errors import OpenFarmError, UsageError, describe_invalid, list_some, suggest
from data_contracts.media.audio import Sound
from data_contracts.support.stored import Frozen
from evals.models.probe import Embedding
from evals.models.threads import in_threads
from evals.models.windows import mean_over_windows

_PERCH, _BIRDNET = ("inputs", 160_000), ("input", 144_000)
"""A model is known by the name of its input and the samples that it takes."""
_KNOWN_RATES = {_PERCH: 32_000, _BIRDNET: 48_000}
_PERCH_PEAK = 0.25


class EncoderArgs(Frozen):
    sample_rate_hz: int | None = Field(default=None, ge=1000, le=1_000_000)
    output: str | None = None


class OnnxEncoder:
    towers = ("audio",)

    def __init__(self, path: Path, arguments: Mapping[str, Any]) -> None:
        try:
            given = EncoderArgs.model_validate(arguments)
        except ValidationError as error:
            raise UsageError(f"--encoder-args takes sample_rate_hz and output: {describe_invalid(error)}.") from error
        self._name = path.name
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # `embed_all` gives each thread a row
        try:
            self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no narrower class
            raise self._unusable(error) from error
        self._input, *others = self._session.get_inputs()
        *batch, length = self._input.shape or [None]
        if others or self._input.type != "tensor(float)" or any(isinstance(size, int) and size > 1 for size in batch):
            inputs = list_some(f"{each.name} {each.shape}" for each in (self._input, *others))
            raise self._unusable(f"it takes {inputs}, and not one input of 32-bit samples.")
        self._length = length if isinstance(length, int) else None
        signature = self._input.name, self._length or 0
        if not (rate := given.sample_rate_hz or _KNOWN_RATES.get(signature)):
            raise UsageError(
                f"{path.name} does not say its sample rate. Add --encoder-args '{{\"sample_rate_hz\": RATE}}'."
            )
        self._rate, self._is_perch = rate, signature == _PERCH and rate == _KNOWN_RATES[_PERCH]
        self._output = self._choose_output(given.output)

    def _choose_output(self, asked: str | None) -> str:
        names: list[str] = [output.name for output in self._session.get_outputs()]
        if asked and asked not in names:
            raise UsageError(f"{self._name} has no output {asked!r}. {suggest(asked, names)}")
        if not asked and len(names) > 1 and "embedding" not in names:
            raise UsageError(
                f"{self._name} has the outputs {list_some(names)}. Choose with --encoder-args '{{\"output\": NAME}}'."
            )
        return asked or ("embedding" if "embedding" in names else names[0])

    def embed_all(self, sounds: Iterable[Sound]) -> Iterator[Embedding]:
        return in_threads(self.embed, sounds)

    def embed(self, sound: Sound) -> Embedding:
        return mean_over_windows(self._embed_window, sound, self._rate, self._length)

    def _embed_window(self, window: np.ndarray) -> Embedding:
        window = np.pad(window, (0, max(0, (self._length or 0) - len(window)))).astype(np.float32)
        if self._is_perch:
            window -= window.mean()
            window *= _PERCH_PEAK / (np.abs(window).max() or 1)
        batch = window.reshape([1] * (len(self._input.shape) - 1) + [-1])
        try:
            (output,) = self._session.run([self._output], {self._input.name: batch})
        except Exception as error:
            raise self._unusable(error) from error
        # The last axis holds the channels, and any others are time or frequency.
        return {0: np.asarray(output.reshape(-1, output.shape[-1]).mean(axis=0), np.float32)}

    def _unusable(self, reason: object) -> OpenFarmError:
        return OpenFarmError(
            f"{self._name} cannot be used as an encoder: {' '.join(str(reason).split())[:400]} "
            "You can embed the rows yourself, and score them with --embeddings."
        )
