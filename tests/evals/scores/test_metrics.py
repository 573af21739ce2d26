import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as reference

from evals.scores.answers import answers_of
from evals.scores.baseline_answers import BaselineAnswers
from evals.scores.metrics import measure
from evals.scores.summarize import summarize
from evals.tasks.task import Example
from tests.evals.saved_runs import plan_for, result_for, task_info

pytestmark = pytest.mark.filterwarnings("ignore:.*(y_pred contains|single label|constant|one label|undefined)")

LETTERS = tuple("ABCDE")
GRADES = ("CORRECT", "INCORRECT", "NOT_ATTEMPTED")
SIMILARITY = task_info(kind="similarity", labels=LETTERS)


@st.composite
def replies(draw, rollouts=3):
    """Rows in a few groups, each with its own number of rollouts, some of them invalid."""
    results = []
    for row in range(draw(st.integers(1, 14))):
        score = draw(st.integers(0, 20)) / 5
        example = Example(str(row), draw(st.sampled_from("pqrs")), LETTERS[round(score)], target_value=score)
        answers = draw(st.lists(st.sampled_from([*LETTERS, None]), min_size=1, max_size=rollouts))
        results += [result_for(example, answer, rollout=index) for index, answer in enumerate(answers)]
    return results


def scores_of(results, info=SIMILARITY):
    return summarize(plan_for([info], results), results, BaselineAnswers()).tasks["pitch"]


def columns(results):
    ids = [result.id for result in results]
    weights = [1 / ids.count(row) for row in ids]
    return [result.target for result in results], [result.prediction or "none" for result in results], weights


@given(replies())
def test_class_metrics_equal_scikit_learns(results):
    true, given_, weights = columns(results)
    options = {"sample_weight": weights}
    scores = scores_of(results)
    assert scores.accuracy == pytest.approx(reference.accuracy_score(true, given_, **options))
    assert scores.balanced_accuracy == pytest.approx(reference.balanced_accuracy_score(true, given_, **options))
    named = sorted({*true, *given_} - {"none"})
    assert scores.macro_f1 == pytest.approx(reference.f1_score(true, given_, labels=named, average="macro", **options))
    present = sorted(set(true))
    recalls = reference.recall_score(true, given_, labels=present, average=None, **options)
    assert scores.per_class_recall == pytest.approx(dict(zip(present, recalls, strict=True)))
    table = reference.confusion_matrix(true, given_, labels=[*LETTERS, "none"], **options)
    for label in present:
        assert [*scores.confusion[label].values(), scores.unanswered[label]] == pytest.approx(
            table[LETTERS.index(label)]
        )


@given(replies())
def test_ordinal_agreement_equals_scikit_learns(results):
    rows = [(LETTERS.index(t), LETTERS.index(p), w) for t, p, w in zip(*columns(results), strict=True) if p != "none"]
    figures = scores_of(results).figures
    near = sum(weight for true, given_, weight in rows if abs(true - given_) <= 1)
    assert figures["within_one_step"] == pytest.approx(near / len({result.id for result in results}))
    if not rows:
        assert figures["mean_steps_off"] is figures["quadratic_kappa"] is None
        return
    true, given_, weights = zip(*rows, strict=True)
    assert figures["mean_steps_off"] == pytest.approx(
        reference.mean_absolute_error(true, given_, sample_weight=weights)
    )
    kappa = reference.cohen_kappa_score(true, given_, labels=range(5), weights="quadratic", sample_weight=weights)
    assert figures["quadratic_kappa"] == (None if math.isnan(kappa) else pytest.approx(kappa, abs=1e-9))


@given(replies(rollouts=1))
def test_correlations_equal_scipys(results):
    pairs = [(LETTERS.index(result.prediction), result.target_value) for result in results if result.prediction]
    figures = scores_of(results).figures
    if len(pairs) < 2 or not np.ptp(pairs, axis=0).all():
        assert figures["pearson"] is figures["spearman"] is None
        return
    assert figures["pearson"] == pytest.approx(stats.pearsonr(*np.transpose(pairs)).statistic, abs=1e-9)
    assert figures["spearman"] == pytest.approx(stats.spearmanr(*np.transpose(pairs)).statistic, abs=1e-9)


@given(replies())
def test_leaving_a_group_out_equals_measuring_the_rest(results):
    together = measure(answers_of(SIMILARITY, results))
    del together["spearman"]  # keeps the ranks of the whole
    for position, group in enumerate(sorted({result.group_id for result in results}), start=1):
        if rest := [result for result in results if result.group_id != group]:
            alone = measure(answers_of(SIMILARITY, rest))
            for name, metric in together.items():
                assert metric.values[position] == pytest.approx(alone[name].values[0], nan_ok=True, abs=1e-9), name


@given(replies())
def test_every_interval_holds_its_estimate_and_stays_in_range(results):
    scores = scores_of(results)
    for name, metric in measure(answers_of(SIMILARITY, results)).items():
        if interval := scores.intervals[name]:
            assert metric.lowest <= interval[0] <= scores.estimate(name).value + 1e-9
            assert scores.estimate(name).value - 1e-9 <= interval[1] <= metric.highest


@pytest.mark.parametrize(
    ("correct", "not_attempted", "incorrect", "given_attempted", "f_score"),
    [(42.7, 9.2, 48.1, 47.0, 44.8), (28.9, 35.0, 36.1, 44.5, 35.0), (8.6, 0.9, 90.5, 8.7, 8.6), (0, 100, 0, 0, 0)],
    ids=["o1-preview", "Claude 3.5 Sonnet", "GPT-4o mini", "never attempts"],
)
def test_simpleqa_figures_match_the_paper(correct, not_attempted, incorrect, given_attempted, f_score):
    grades = np.repeat(GRADES, [round(10 * share) for share in (correct, incorrect, not_attempted)]).tolist()
    results = [result_for(Example(str(row), str(row), "Paris"), grade) for row, grade in enumerate(grades)]
    results.append(result_for(Example("x", "x", "Paris"), None, status="judge_error"))
    scores = scores_of(results, task_info(kind="graded", labels=GRADES, group_unit="question"))
    figures = {name: round(100 * value, 1) for name, value in {"correct": scores.accuracy, **scores.figures}.items()}
    assert figures == {
        "correct": correct,
        "incorrect": incorrect,
        "not_attempted": not_attempted,
        "correct_given_attempted": given_attempted,
        "f_score": f_score,
    }
    assert (scores.balanced_accuracy, scores.baselines, scores.per_group) == (None, {}, {})
