"""Scores the file of `--predictions`, which holds answers that were made elsewhere."""

import re
from collections.abc import Sequence
from pathlib import Path

from data_contracts.errors import OpenFarmError, list_some
from data_contracts.support.console import say
from data_contracts.support.files import file_digest
from data_contracts.tables.table import read_table_file
from evals.models.model import UNKNOWN_TRAINING, Model
from evals.models.row_ids import match_ids
from evals.runs.results import ModelInfo
from evals.tasks.task import Example, Task


class PredictionsFile(Model):
    def __init__(self, path: Path) -> None:
        table = read_table_file(path, ["id", "prediction"])
        self._path, self._ids, self._texts = path, table.column("id"), table.column("prediction")
        self.why_missing = f"{path.name} has no prediction for this row."
        self.info = ModelInfo(kind="predictions", revision=file_digest(path), warnings=(UNKNOWN_TRAINING,))
        for warning in table.warnings:
            say(f"warning: {warning}")

    def prepare(self, task: Task, examples: Sequence[Example]) -> None:
        rows = match_ids(self._ids, task, self._path)
        answered = {row: text for row, text in zip(rows, self._texts, strict=True) if row and text}
        if answered.keys().isdisjoint(example.id for example in task.uncapped_examples()):
            raise OpenFarmError(f"{self._path} has no prediction for any row of {task.info.split}. Check test_split.")
        self._labels = dict(zip(answered, read_labels(task, list(answered.values()), self._path), strict=True))

    def predict(self, examples: Sequence[Example]) -> list[str | None]:
        return [self._labels.get(example.id) for example in examples]


def read_labels(task: Task, answers: Sequence[object], origin: object) -> list[str]:
    """Return the task's label for each answer, even where a table or an array has turned the label 1 into 1.0."""
    texts = [str(answer) for answer in answers]
    labels = {text: task.read_label(text) or task.read_label(re.sub(r"[.,]0+$", "", text)) for text in texts}
    if unknown := [repr(text) for text, label in labels.items() if label is None]:
        raise OpenFarmError(
            f"{origin} answers {list_some(unknown)}, which {task.info.name} does not have. "
            f"Its labels are {list_some(task.info.labels, limit=20)}."
        )
    return [str(labels[text]) for text in texts]
