import numpy as np
import pytest
from sklearn.metrics import roc_curve

from evals.report.roc import _points
from evals.scores.answers import Answers
from evals.tasks.label_kinds import Classes


def test_the_curve_is_scikit_learns_with_ties_and_weights():
    random = np.random.default_rng(0)
    target, weight, none = random.integers(3, size=300), random.choice([0.5, 1], 300), np.zeros(300, int)
    scores = (random.integers(8, size=(300, 3)) + 2 * np.eye(3)[target]) / 10
    points = _points(Answers(Classes(), 3, none, target, target, none, weight, scores=scores), 1)
    false_alarms, hits, _ = roc_curve(target == 1, scores[:, 1], sample_weight=weight, drop_intermediate=False)
    drawn = np.array([point.split(",") for point in points.split()], float)
    assert drawn == pytest.approx(100 * np.column_stack([false_alarms, 1 - hits]), abs=0.26)
