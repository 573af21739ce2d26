"""Asking for a row's label from its sound, its picture or its fields, in the words of the release's contract."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

from data_contracts.contract import Value
from data_contracts.errors import UsageError
from evals.tasks.arguments import template_check, template_field
from evals.tasks.input import Input
from evals.tasks.release_task import ABSTENTION, ReleaseArgs, ReleaseTask
from evals.tasks.task import DatasetRef, Example

if TYPE_CHECKING:
    from data_contracts.releases.release import Release

Modality = Literal["audio", "vision", "multimodal", "text"]
Strategy = Literal["start", "center", "even_windows"]

MAX_PAD_SECONDS = 600
_PLACEHOLDERS = ("modality_instruction", "question", "tabular_data", "escape_hatch_note", "format_instructions")
# For each medium, its modalities with the default first: what is given, and when there is nothing to go on.
_NO_FIELDS = ("You are given data about {}.", "no data is listed")
_GIVEN: dict[str, dict[Modality, tuple[str, str]]] = {
    "audio": {
        "audio": ("Attached is a recording of {}.", "the recording is missing, silent or too short to judge"),
        "vision": ("Attached is a spectrogram of a recording of {}.", "the spectrogram is missing or empty"),
        "multimodal": (
            "Attached are a recording of {} and its spectrogram.",
            "both the recording and the spectrogram are missing or empty",
        ),
        "text": ("You are given data about a recording of {}, but not the sound.", _NO_FIELDS[1]),
    },
    "image": {
        "vision": ("Attached is a picture of {}.", "the picture is missing or shows nothing"),
        "text": _NO_FIELDS,
    },
    "table": {"text": _NO_FIELDS},
}


class LabellingArgs(ReleaseArgs):
    modality: Modality | None = Field(default=None, description="What the model is given. By default, the data's own")
    include_tabular_data: bool = Field(default=True, description='Show the prompt-safe fields; always on for "text"')
    require_explanation: bool = Field(default=False, description="Ask for <explanation> before <answer>")
    use_escape_hatch: bool = Field(default=False, description=f"Offer {ABSTENTION} too. It counts as abstained")
    max_examples_per_task: int = Field(
        default=-1, ge=-1, description="At most this many rows of each task and split; -1 or 0 for all"
    )
    balancing_strategy: Literal["proportional", "balanced"] = Field(
        default="proportional", description="Whether those rows are drawn at random, or equally from each class"
    )
    target_pad_seconds: float | None = Field(
        default=None, le=MAX_PAD_SECONDS, description="Centre a shorter sound in silence of this length"
    )
    max_audio_seconds: float | None = Field(default=None, le=86_400, description="Cut a longer sound to this length")
    audio_clip_strategy: Strategy | None = Field(default=None, description='Which part to keep. By default "start"')
    user_prompt_override: Annotated[str, template_check(*_PLACEHOLDERS)] | None = template_field(*_PLACEHOLDERS)


@dataclass(frozen=True)
class AudioDefaults:
    pad_seconds: float = 0
    limit_seconds: float = 0
    strategy: Strategy = "start"


class LabellingTask(ReleaseTask):
    system_prompt = (
        "You label animal data for a research benchmark. Give the label that the source dataset assigned. "
        "Do not read pain, illness or welfare into the data unless the question is about that."
    )
    user_template = "{modality_instruction}\n{question}\n\n{tabular_data}{escape_hatch_note}{format_instructions}"

    def __init__(
        self,
        name: str,
        release: Release,
        dataset: DatasetRef,
        args: LabellingArgs,
        defaults: AudioDefaults,
    ) -> None:
        super().__init__(
            name,
            release,
            dataset,
            args,
            template=args.user_prompt_override,
            budget=args.max_examples_per_task,
            balanced=args.balancing_strategy == "balanced",
            may_abstain=args.use_escape_hatch,
        )
        offered = _GIVEN[self.contract.medium]
        self._modality = args.modality or next(iter(offered))
        if self._modality not in offered:
            raise UsageError(f"{dataset.id} holds {self.contract.medium} data. Its modalities: {', '.join(offered)}.")
        if self._modality == "text" and not self.shown_columns:
            raise UsageError(f"{name} has no prompt-safe fields, so a text prompt would give the model nothing.")
        if self._modality != "text" and not args.include_tabular_data:
            self.shown_columns = []
        self.sends_audio = self._modality in ("audio", "multimodal")
        self.sends_picture = self._modality in ("vision", "multimodal")
        given, nothing_given = offered[self._modality]
        self._introduction = given.format(self.contract.subject)
        self._escape_note = f"Answer {ABSTENTION} only if {nothing_given}.\n\n" if args.use_escape_hatch else ""
        self._pad_was_asked = args.target_pad_seconds is not None
        self._audio = AudioDefaults(
            defaults.pad_seconds if args.target_pad_seconds is None else args.target_pad_seconds,
            defaults.limit_seconds if args.max_audio_seconds is None else args.max_audio_seconds,
            args.audio_clip_strategy or defaults.strategy,
        )

    @property
    def resolved_arguments(self) -> dict[str, Any]:
        return {
            "modality": self._modality,
            "include_tabular_data": bool(self.shown_columns),
            "target_pad_seconds": max(self._audio.pad_seconds, 0),
            "max_audio_seconds": max(self._audio.limit_seconds, 0),
            "audio_clip_strategy": self._audio.strategy,
        }

    def placeholders(self, example: Example) -> dict[str, str]:
        lines = self.field_lines(example)
        return {
            "modality_instruction": self._introduction,
            "question": self.spec.question,
            "tabular_data": f"Data:\n{lines}\n\n" if lines else "",
            "escape_hatch_note": self._escape_note,
            "format_instructions": self.format_instructions,
        }

    def inputs(self, example: Example) -> Input:
        if self._modality == "text":
            return super().inputs(example)
        from evals.tasks.attachments import sound_inputs, spectrogram_size, stored_image

        if self.contract.medium == "image":
            return Input(image=stored_image(example), fields=self.fields(example))
        media = sound_inputs(
            example,
            with_sound=self.sends_audio,
            with_picture=self.sends_picture,
            limit_seconds=self._audio.limit_seconds,
            strategy=self._audio.strategy,
            pad_seconds=self._audio.pad_seconds,
            pad_was_asked=self._pad_was_asked,
            max_hz=self.contract.max_frequency_hz,
            size=spectrogram_size(self.release),
        )
        return replace(media, fields=self.fields(example))

    def user_content(self, example: Example) -> list[dict[str, Any]]:
        text = {"type": "text", "text": self.user_text(example)}
        if self._modality == "text":
            return [text]
        from evals.tasks.attachments import media_parts

        return [*media_parts(self.inputs(example)), text]

    def extra_info(self, example: Example) -> dict[str, Value]:
        return {
            "dataset_name": self.info.dataset.id,
            "label_column": self.spec.label_column,
            "audio_clip_strategy": self._audio.strategy,
            "max_audio_seconds": float(self._audio.limit_seconds) if self._audio.limit_seconds > 0 else None,
        }
