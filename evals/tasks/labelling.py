"""Defines the task on any release, which gives a model each row's sound, picture or fields as the arguments say."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from data_contracts.errors import UsageError
from evals.tasks.arguments import template_check, template_field
from evals.tasks.preparation import Clipping, Strategy
from evals.tasks.release_task import ABSTENTION, ReleaseArgs, ReleaseTask
from evals.tasks.task import DatasetRef

if TYPE_CHECKING:
    from data_contracts.releases.release import Release

Modality = Literal["audio", "vision", "multimodal", "text"]

MAX_PAD_SECONDS = 600
_PLACEHOLDERS = ("modality_instruction", "question", "tabular_data", "escape_hatch_note", "format_instructions")
# The default comes first.
_MODALITIES = {"audio": ("audio", "vision", "multimodal", "text"), "image": ("vision", "text"), "table": ("text",)}


class LabellingArgs(ReleaseArgs):
    modality: Modality | None = Field(default=None, description="What the model is given. By default, the data's own")
    include_tabular_data: bool = Field(default=True, description='Show the fields; always on for "text"')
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


class LabellingTask(ReleaseTask):
    args: LabellingArgs

    def __init__(
        self, name: str, release: Release, dataset: DatasetRef, args: LabellingArgs, default: Clipping
    ) -> None:
        super().__init__(
            name,
            release,
            dataset,
            args,
            budget=args.max_examples_per_task,
            balanced=args.balancing_strategy == "balanced",
            may_abstain=args.use_escape_hatch,
        )
        offered = _MODALITIES[self.medium]
        self.modality = args.modality or offered[0]
        if self.modality not in offered:
            raise UsageError(f"{dataset.id} holds {self.medium} data. Its modalities: {', '.join(offered)}.")
        if self.modality == "text" and not self.shown_columns:
            raise UsageError(
                f"{name} has no columns that a model may be shown, so a text prompt would give the model nothing."
            )
        if self.modality != "text" and not args.include_tabular_data:
            self.shown_columns = []
        self.shows_sound = self.modality in ("audio", "multimodal")
        self.shows_picture = self.modality in ("vision", "multimodal")
        self.clipping = Clipping(
            pad_seconds=default.pad_seconds if args.target_pad_seconds is None else args.target_pad_seconds,
            limit_seconds=default.limit_seconds if args.max_audio_seconds is None else args.max_audio_seconds,
            strategy=args.audio_clip_strategy or default.strategy,
            pad_was_asked=args.target_pad_seconds is not None,
        )

    @property
    def resolved_arguments(self) -> dict[str, object]:
        return {
            "modality": self.modality,
            "include_tabular_data": bool(self.shown_columns),
            "target_pad_seconds": max(self.clipping.pad_seconds, 0),
            "max_audio_seconds": max(self.clipping.limit_seconds, 0),
            "audio_clip_strategy": self.clipping.strategy,
        }
