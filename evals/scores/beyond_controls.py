"""Tests whether a model knows anything of the label that the controls do not, by a partial correlation.

Both the model's scores and the labels are regressed on all that the controls know, and their residuals are correlated.
"""

from collections.abc import Sequence

import numpy as np

from evals.models.baselines.columns import dense_table
from evals.models.baselines.features import FeatureSet
from evals.runs.results import WhyUntested
from evals.scores.answers import Answers, Floats, Ints, codes, leave_out
from evals.scores.intervals import Jackknife
from evals.scores.metrics import Replicates, effective_number
from evals.scores.summary import BeyondControls

_NEGLIGIBLE_SHARE = 1e-9


def measured_by_controls(conditions: Sequence[FeatureSet], background: Sequence[FeatureSet]) -> Floats:
    """Return a table of the background's features, and of the conditions with a hinge at each of their quartiles."""
    plain = dense_table(conditions)
    hinges = [np.maximum(plain - knots, 0) for knots in np.quantile(plain, (0.25, 0.5, 0.75), axis=0)]
    return np.hstack([plain, *hinges, dense_table(background)])


def beyond_controls(answers: Answers, measured: Floats, predicted: Floats, fold: Ints) -> BeyondControls | WhyUntested:
    """Each array has a row for each answer. `predicted` holds the controls' held-out probabilities or values."""
    site = np.zeros_like(fold) if answers.site is None else answers.site
    indicators = [codes(values)[:, None] == np.unique(codes(values)) for values in (site, fold)]
    root_weight = np.sqrt(answers.weight / np.bincount(answers.target, answers.weight)[answers.target])[:, None]
    if answers.target_value is not None and answers.predicted_value is not None:
        root_weight, predicted = root_weight * answers.is_answered[:, None], answers.standardised(predicted)
        sides = [answers.standardised(side)[:, None] for side in (answers.predicted_value, answers.target_value)]
    else:
        one_hot = np.eye(answers.classes)[answers.target]
        sides = [side - side.mean(axis=1, keepdims=True) for side in (answers.scores_or_votes, one_hot)]
    table, sides = np.hstack([*indicators, measured, predicted]) * root_weight, [side * root_weight for side in sides]
    coefficients, _, rank, _ = np.linalg.lstsq(table, np.hstack(sides), rcond=1e-9)
    if (rows := round(float(answers.weight @ (root_weight[:, 0] > 0)))) < max(1, 2 * rank):
        return f"{rows:,} rows are too few beside all that the controls measure"
    scores, labels = np.hsplit(np.hstack(sides) - table @ coefficients, 2)
    if np.square(labels).sum() <= _NEGLIGIBLE_SHARE * np.square(sides[1]).sum():
        return "the controls give every label away"
    if np.square(scores).sum() <= _NEGLIGIBLE_SHARE * np.square(sides[0]).sum():
        return "its answers vary only with what the controls measure, if at all"

    products = [
        np.bincount(answers.group, (x * y).sum(axis=1))
        for x, y in ((scores, labels), (scores, scores), (labels, labels))
    ]
    shared, of_scores, of_labels = (leave_out(by_group * answers.rows) for by_group in products)
    with np.errstate(divide="ignore", invalid="ignore"):
        r = shared / np.sqrt(of_scores * of_labels)
    # The regression is not repeated as groups are left out, so its loss of degrees of freedom is put back here.
    r = r[0] + (r - r[0]) * np.sqrt(rows / (rows - rank))
    interval = Jackknife(answers).interval(Replicates(r, -1, 1, effective_groups=effective_number(products[2])))
    return BeyondControls(r=r[0], interval=interval)
