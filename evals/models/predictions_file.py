"""Scores the file of `--predictions`, which holds answers that were made elsewhere."""

import re
from collections.abc import Sequence
from pathlib import Path

from data_contracts.errors import OpenFarmError, list_some
from data_contracts.support.console import say
from data_contracts.support.files import file_digest
from data_contracts.tables.measured_values import read_numbers
from data_contracts.tables.spelling import normalize
from data_contracts.tables.table import Table, TableRow, read_table_file
from evals.models.model import UNKNOWN_TRAINING, Model, Prediction
from evals.models.probabilities import checked_scores, disagreement
from evals.models.row_ids import match_ids
from evals.runs.results import ModelInfo
from evals.tasks.task import Example, Task


class PredictionsFile(Model):
    def __init__(self, path: Path) -> None:
        table = read_table_file(path, ["id", "prediction"])
        self._path, self._table = path, table
        self._ids, self._texts = table.column("id"), table.column("prediction")
        self.why_missing = f"{path.name} has no prediction for this row."
        self.info = ModelInfo(kind="predictions", revision=file_digest(path), warnings=(UNKNOWN_TRAINING,))
        for warning in table.warnings:
            say(f"warning: {warning}")

    def prepare(self, task: Task, examples: Sequence[Example]) -> None:
        is_measurement = task.info.label_kind.is_measurement
        if is_measurement:
            numbers = read_numbers(self._table, "prediction", self._table.column("prediction"))
            self._texts = ["" if number is None else str(number) for number in numbers]
        rows = match_ids(self._ids, task, self._path)
        line_of = {row: line for line, row in enumerate(rows) if row and self._texts[line]}
        if line_of.keys().isdisjoint(example.id for example in task.uncapped_examples()):
            raise OpenFarmError(f"{self._path} has no prediction for any row of {task.info.split}. Check test_split.")
        labels = read_labels(task, [self._texts[line] for line in line_of.values()], self._path)
        columns = {} if is_measurement else _score_columns(self._table, task)
        self._predictions = {
            row: Prediction(label, _scores(self._table, self._table.rows[line], columns, task) if columns else None)
            for (row, line), label in zip(line_of.items(), labels, strict=True)
        }
        if fault := disagreement(list(self._predictions.values())):
            self.warn(f"In {self._path.name}, {fault}. Check that each p_ column is named for the right label.")

    def predict(self, examples: Sequence[Example]) -> list[Prediction | None]:
        return [self._predictions.get(example.id) for example in examples]


def _score_columns(table: Table, task: Task) -> dict[str, int]:
    """Return the position of each label's column `p_LABEL`. Of two labels, one may go without."""
    columns: dict[str, int] = {}
    named = {position: name for position, name in enumerate(table.header) if re.match(r"[pP][_ .-]", name)}
    for position, name in named.items():
        if (label := task.read_label(name[2:])) and any(row.cells[position] for row in table.rows):
            if label in columns:
                raise OpenFarmError(f"{table.where} has two columns for the probability of {label}. Remove one.")
            columns[label] = position
    if len(named) > 1 and not columns:
        say(f"warning: {list_some(named.values())} are empty or name no label, so there is no AUC. Write p_LABEL.")
    if columns and len(task.info.labels) > 2 and (lacking := [f"p_{x}" for x in task.info.labels if x not in columns]):
        raise OpenFarmError(
            f"{table.where} has probabilities for some labels, but none in {list_some(lacking)}. "
            "Give a column for every label, or for none."
        )
    return columns


def _scores(table: Table, row: TableRow, columns: dict[str, int], task: Task) -> dict[str, float]:
    try:
        scores = {label: float(normalize(row.cells[position]).replace(",", ".")) for label, position in columns.items()}
        others = {label: 1 - sum(scores.values()) for label in task.info.labels if label not in scores}
        return checked_scores(scores | others)
    except ValueError:
        cells = list_some(f"{table.header[position]} = {row.cells[position]!r}" for position in columns.values())
        raise OpenFarmError(
            f"{table.place(row)} has {cells}. Probabilities are numbers from 0 to 1 that add up to 1. "
            "Mend them, or remove the p_ columns."
        ) from None


def read_labels(task: Task, answers: Sequence[object], origin: object) -> list[str]:
    """Return the task's label for each answer, even where a table or an array has turned the label 1 into 1.0."""
    texts = [str(answer) for answer in answers]
    labels = {text: task.read_label(text) or task.read_label(re.sub(r"[.,]0+$", "", text)) for text in texts}
    if unknown := [repr(text) for text, label in labels.items() if label is None]:
        if task.info.label_kind.is_measurement:
            raise OpenFarmError(f"{origin} answers {list_some(unknown)}, but {task.info.name} takes one number a row.")
        raise OpenFarmError(
            f"{origin} answers {list_some(unknown)}, which {task.info.name} does not have. "
            f"Its labels are {list_some(task.info.labels, limit=20)}."
        )
    return [str(labels[text]) for text in texts]
