"""Computes the ROC curves that the page draws: for each class against the rest, the best runs' and the controls'."""

from typing import NamedTuple

import numpy as np

from evals.models.baselines.model import ALL_CONTROLS
from evals.report.boards import Board
from evals.scores.answers import Answers, codes
from evals.scores.summarize import Scorer

_MOST_RUNS, _MOST_CLASSES = 4, 8


class Curve(NamedTuple):
    name: str
    is_control: bool
    points: str
    """These are for an SVG polyline, in a square of side 100 whose origin is at the top left."""


def roc_curves(board: Board) -> dict[str, list[Curve]]:
    """Return the curves by class. Of two classes only one is drawn, as the other's curve is its mirror image."""
    entries = [entry for entry in board.ranked if entry.scores.estimate("auc")][:_MOST_RUNS]
    if not entries:
        return {}
    scorers = [Scorer.of_run(entry.info, entry.run.plan, entry.scored, entry.run.baselines) for entry in entries]
    drawn = [(entry.name, False, scorer.model) for entry, scorer in zip(entries, scorers, strict=True)]
    for line in board.lines:
        if line.baseline == ALL_CONTROLS and entries[0] in line.entries:
            drawn.append((line.name, True, scorers[0].fitted[ALL_CONTROLS]))
    labels = [label for label in board.info.labels if all(label in entry.scores.confusion for entry in entries)]
    return {
        label: [
            Curve(name, is_control, _points(answers, board.info.labels.index(label)))
            for name, is_control, answers in drawn
            if answers.scores is not None
        ]
        for label in labels[: 1 if len(labels) == 2 else _MOST_CLASSES]
    }


def _points(answers: Answers, label: int) -> str:
    """Lower the threshold past each score. Importing scikit-learn for this would take a third of a report's time."""
    assert answers.scores is not None
    level, is_positive = codes(-answers.scores[:, label]), answers.target == label
    passed = (np.cumsum([0, *np.bincount(level, answers.weight * side)]) for side in (~is_positive, is_positive))
    false_alarms, hits = (weights / weights[-1] for weights in passed)
    corners = np.round(np.column_stack([false_alarms, 1 - hits]) * 200) / 2
    return " ".join(dict.fromkeys(f"{x:g},{y:g}" for x, y in corners))
