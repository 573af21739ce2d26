"""Asks for the label of a sound, a picture or a record, in the words of the release's contract."""

from typing import Any

from data_contracts.contract import Value
from evals.chat.replies import media_parts
from evals.chat.tasks.tagged import TaggedChat
from evals.environments.bioacoustics import Args as BioacousticsArgs
from evals.tasks.labelling import LabellingTask
from evals.tasks.release_task import ABSTENTION
from evals.tasks.task import Example

# For each medium and modality: what is given, and when there is nothing to go on.
_NO_FIELDS = ("You are given data about {}.", "no data is listed")
_GIVEN: dict[str, dict[str, tuple[str, str]]] = {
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


class LabellingChat(TaggedChat):
    task: LabellingTask
    system_prompt = (
        "You label animal data for a research benchmark. Give the label that the source dataset assigned. "
        "Do not read pain, illness or welfare into the data unless the question is about that."
    )
    user_template = "{modality_instruction}\n{question}\n\n{tabular_data}{escape_hatch_note}{format_instructions}"

    def placeholders(self, example: Example) -> dict[str, str]:
        given, nothing_given = _GIVEN[self.task.medium][self.task.modality]
        lines, may_abstain = self.field_lines(example), self.task.args.use_escape_hatch
        return {
            "modality_instruction": given.format(self.task.contract.subject),
            "question": self.task.spec.question,
            "tabular_data": f"Data:\n{lines}\n\n" if lines else "",
            "escape_hatch_note": f"Answer {ABSTENTION} only if {nothing_given}.\n\n" if may_abstain else "",
            "format_instructions": self.format_instructions,
        }

    def user_content(self, example: Example) -> list[dict[str, Any]]:
        return [*media_parts(self.task.inputs(example)), {"type": "text", "text": self.user_text(example)}]

    def extra_info(self, example: Example) -> dict[str, Value]:
        task, limit = self.task, self.task.clipping.limit_seconds
        return {
            "dataset_name": task.info.dataset.id,
            "label_column": task.spec.label_column,
            "audio_clip_strategy": task.clipping.strategy,
            "max_audio_seconds": float(limit) if limit > 0 else None,
            **({"openfarm_bioacoustic_task": task.info.name} if isinstance(task.args, BioacousticsArgs) else {}),
        }
