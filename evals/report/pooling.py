"""Scores one decision for each set of rows that share some columns and a label, for `--pool`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evals.models.model import Prediction
from evals.models.probabilities import disagreement
from evals.report.boards import Board
from evals.report.columns import find_column, values_of
from evals.report.entries import Entry
from evals.report.lines import Line
from evals.scores.answers import NO_ANSWER, Answers, Ints, codes
from evals.scores.intervals import Estimate, Jackknife
from evals.scores.metrics import measure
from evals.scores.sentences import counted, group_noun, listed
from evals.scores.summarize import Scorer

POOLED_METRICS = ("balanced_accuracy", "accuracy", "auc")


class PooledLine(NamedTuple):
    line: Line
    sets: int
    groups: int
    estimates: dict[str, Estimate]


class Pooled(NamedTuple):
    columns: list[str]
    lines: list[PooledLine]
    caption: str


def pooled(board: Board, asked: Sequence[str]) -> Pooled | None:
    """Pool the runs, the fitted baselines and the controls alike. Return None if the task lacks a column."""
    lines = [line for line in board.lines if line.entries[0].scored and line.baseline not in ("constant", "always_c")]
    if not (asked and lines and board.info.label_kind.has_classes):
        return None
    columns = [column for name in asked if (column := find_column(lines[0].entries[0], name))]
    if len(columns) < len(asked):
        return None
    shared = list(dict.fromkeys([*columns, group_noun(board.info.group_unit), "true label"]))
    caption = (
        f"Each set of rows with the same {listed(shared, 'and')} "
        "gets one answer: the label with the highest mean probability, or with the most votes where a model gives only "
        "labels. This assumes that the rows of a set are known to belong together, before their label is."
    )
    scored = [_score(line, columns) for line in lines]
    if board.same_rows:
        caption += f" There are {counted(scored[0].sets, 'set')}."
    for line in (line for line in lines if not line.baseline and _has_own_threshold(line.entries[0])):
        caption += f" {line.name} does not always answer with its most probable label, and pooling ignores its rule."
    return Pooled(columns, scored, caption)


def _has_own_threshold(entry: Entry) -> bool:
    return bool(disagreement([Prediction(str(result.prediction), result.scores) for result in entry.scored], allowed=0))


def _score(line: Line, columns: Sequence[str]) -> PooledLine:
    entry = line.entries[0]
    scorer = Scorer.of_run(entry.info, entry.run.plan, entry.scored, entry.run.baselines)
    answers = pool(
        scorer.fitted[line.baseline] if line.baseline else scorer.model, _sets(entry, columns), entry.info.labels
    )
    jackknife, metrics = Jackknife(answers), measure(answers)
    estimates = {
        name: Estimate(value=metrics[name].values[0], interval=jackknife.interval(metrics[name]))
        for name in POOLED_METRICS
        if name in metrics
    }
    return PooledLine(line, answers.rows, answers.groups, estimates)


def _sets(entry: Entry, columns: Sequence[str]) -> Ints:
    """Number each reply's set. A row that lacks a value is not known to belong with any other, and stands alone."""
    tables = [values_of(entry, column) for column in columns]
    keys = []
    for result in entry.scored:
        values = [table.get(result.id) for table in tables]
        keys.append(repr((result.group_id, result.target, result.id if None in values else values)))
    return codes(keys)


def pool(answers: Answers, set_of: Ints, labels: Sequence[str]) -> Answers:
    """Return one answer for each set. A tie goes to the label that comes first in the alphabet."""
    means = np.zeros((set_of.max() + 1, answers.classes))
    np.add.at(means, set_of, answers.scores_or_votes * answers.weight[:, None])
    means /= np.bincount(set_of, answers.weight)[:, None]
    alphabetical = np.argsort(labels)
    prediction = np.where(means.any(axis=1), alphabetical[means[:, alphabetical].round(12).argmax(axis=1)], NO_ANSWER)
    sets = answers.select(np.unique(set_of, return_index=True)[1])
    scores = None if answers.scores is None else means
    return replace(sets, prediction=prediction, scores=scores, weight=np.ones(len(means)), reward=None)
