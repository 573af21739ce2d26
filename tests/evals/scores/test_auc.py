import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import precision_score, recall_score, roc_auc_score

from evals.scores.answers import answers_of
from evals.scores.metrics import measure
from evals.scores.per_class import class_scores
from evals.tasks.task import Example
from tests.evals.saved_runs import LABELS, make_examples, mostly_right, result_for, task_info

ROW = st.tuples(
    st.sampled_from("abc"), st.sampled_from("xy"), st.sampled_from(LABELS), st.tuples(*[st.integers(1, 4)] * 3)
)


def as_results(rows):
    return [
        result_for(
            Example(str(n), group, label),
            label,
            animal=cat,
            scores=dict(zip(LABELS, np.divide(votes, sum(votes)), strict=True)),
        )
        for n, (group, cat, label, votes) in enumerate(rows)
    ]


def reference_auc(results, stratum):
    """Average scikit-learn's AUC over the strata, weighted by their pairs over their rows, then over the classes."""
    by_class = []
    for label in LABELS:
        areas, weights = [], []
        for key in set(map(stratum, results)):
            inside = [result for result in results if stratum(result) == key]
            is_positive = np.array([result.target == label for result in inside])
            if 0 < is_positive.sum() < len(inside):
                areas.append(roc_auc_score(is_positive, [result.scores[label] for result in inside]))
                weights.append(is_positive.sum() * (~is_positive).sum() / len(inside))
        by_class += [np.average(areas, weights=weights)] if areas else []
    return np.mean(by_class) if by_class else np.nan


@given(st.lists(ROW, min_size=1, max_size=16))
def test_both_aucs_are_scikit_learns_with_ties_and_with_any_group_left_out(rows):
    results = as_results(rows)
    metrics = measure(answers_of(task_info(), results))
    subsets = [results, *([r for r in results if r.group_id != group] for group in sorted({row[0] for row in rows}))]
    for name, stratum in {"auc": lambda r: None, "within_animal_auc": lambda r: (r.group_id, r.animal)}.items():
        expected = [reference_auc(subset, stratum) for subset in subsets]
        assert (name in metrics) != np.isnan(expected[0])
        if name in metrics:
            assert metrics[name].values == pytest.approx(expected, nan_ok=True)


def test_a_model_that_gives_only_labels_for_some_rows_has_no_auc():
    results = as_results([("a", "x", label, (1, 2, 3)) for label in LABELS])
    assert "auc" in measure(answers_of(task_info(), results))
    assert "auc" not in measure(answers_of(task_info(), [*results[:2], results[2].model_copy(update={"scores": None})]))


def test_the_scores_by_class_are_scikit_learns():
    results = mostly_right(make_examples(8), 0.5)
    true, said = ([getattr(result, name) == "middle" for result in results] for name in ("target", "prediction"))
    scores = class_scores(answers_of(task_info(), results), LABELS.index("middle"))
    expected = recall_score(true, said), recall_score(true, said, pos_label=False), precision_score(true, said)
    assert (scores.sensitivity, scores.specificity, scores.precision) == pytest.approx(expected)
    assert all(low < getattr(scores, name) < high for name, (low, high) in scores.intervals.items())


def test_finding_the_few_rows_of_a_rare_class_is_no_certainty():
    rows = [*make_examples(20, 20, labels=("low",)), *make_examples(4, 1, prefix="rare", labels=("high",))]
    answers = answers_of(task_info(), [result_for(row, row.target) for row in rows])
    assert class_scores(answers, LABELS.index("high")).intervals["sensitivity"][0] < 0.5
    assert class_scores(answers, LABELS.index("middle")).precision is None
