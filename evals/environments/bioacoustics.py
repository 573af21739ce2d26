"""Defines `openfarm-bioacustics`, which has eight tasks on animal calls. The id keeps its original spelling."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from evals.tasks.arguments import Location, one_of
from evals.tasks.datasets import DatasetOpener
from evals.tasks.labelling import MAX_PAD_SECONDS, LabellingArgs, LabellingTask, Modality
from evals.tasks.preparation import Clipping, Strategy

DATASET_OF = {
    "soundwel_call_type": "soundwel",
    "soundwel_valence": "soundwel",
    "soundwel_context": "soundwel",
    "soundwel_age": "soundwel",
    "catmeows_context": "catmeows",
    "laying_hen_stress_context": "laying_hen",
    "laying_hen_stress_binary": "laying_hen",
    "ungulate_valence": "ungulate",
}
ALIASES = {
    "valence_classification": "soundwel_valence",
    "context_classification": "soundwel_context",
    "call_type_classification": "soundwel_call_type",
    "age_classification": "soundwel_age",
    "catmeows_audio_context": "catmeows_context",
    "cat_context": "catmeows_context",
    "hen_stress_context": "laying_hen_stress_context",
    "hen_stress_binary": "laying_hen_stress_binary",
    "ungulate_audio_valence": "ungulate_valence",
    "ungulate_valence_classification": "ungulate_valence",
}
_PAD_SECONDS = 3.592
_CLIPPING = {
    "soundwel": Clipping(pad_seconds=_PAD_SECONDS),
    "laying_hen": Clipping(pad_seconds=_PAD_SECONDS, limit_seconds=15.0, strategy="even_windows"),
}
_HEN_TEXT_WARNING = "The hens' fields describe the file and not the sound, so a text prompt has nothing to go on."


class Args(LabellingArgs):
    task: str | list[str] = Field(
        default="soundwel_valence", validate_default=True, description='A task, a list of tasks, or "all"'
    )
    dataset_name: Location | None = Field(default=None, description="Another name for dataset_id")
    modality: Modality = Field(default="audio", description="The sound, its spectrogram, both, or only the fields")
    include_tabular_data: bool = Field(default=False, description='Show the fields; always on for "text"')
    target_pad_seconds: float | None = Field(
        default=None,
        le=MAX_PAD_SECONDS,
        description=f"Centre a shorter sound in silence of this length. By default {_PAD_SECONDS} for SoundWel and "
        "hens, and none for the others",
    )
    max_audio_seconds: float | None = Field(
        default=None, le=86_400, description="Cut a longer sound to this length; 0 for never. By default 15 for hens"
    )
    audio_clip_strategy: Strategy | None = Field(
        default=None, description='Which part to keep. By default "start", and "even_windows" for hens'
    )

    @field_validator("task")
    @classmethod
    def _known_tasks(cls, task: str | list[str]) -> list[str]:
        asked = [task] if isinstance(task, str) else task
        if not asked:
            raise ValueError("name at least one task")
        names = list(dict.fromkeys(map(one_of("task", [*DATASET_OF, "all"], ALIASES), asked)))
        return list(DATASET_OF) if "all" in names else names

    @model_validator(mode="after")
    def _one_dataset(self) -> Self:
        if self.dataset_id and self.dataset_name and self.dataset_id != self.dataset_name:
            raise ValueError("dataset_id and dataset_name are one argument. Give only one of them")
        return self


def load(args: Args, opener: DatasetOpener) -> list[LabellingTask]:
    tasks = []
    for name in [args.task] if isinstance(args.task, str) else args.task:
        default = DATASET_OF[name]
        release, dataset = opener.release(name, default, args.dataset_id or args.dataset_name, args.dataset_revision)
        if default == "laying_hen" and args.modality == "text" and _HEN_TEXT_WARNING not in dataset.warnings:
            dataset = dataset.model_copy(update={"warnings": (*dataset.warnings, _HEN_TEXT_WARNING)})
        tasks.append(LabellingTask(name, release, dataset, args, _CLIPPING.get(default, Clipping())))
    return tasks
