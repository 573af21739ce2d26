from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from benchmarks.designs import CATMEOWS
from data_contracts.media.audio import Sound
from evals.scores.answers import answers_of
from evals.scores.baseline_answers import BaselineAnswers, fit_baselines
from evals.scores.intervals import Estimate, Jackknife
from evals.scores.metrics import measure
from evals.scores.shortcuts import find_shortcuts
from evals.scores.summarize import summarize
from evals.tasks.task import Example
from tests.evals.saved_runs import LABELS, Tones, heard, make_examples, mostly_right, plan_for, result_for, task_info

ROW = st.tuples(st.sampled_from("abcd"), st.sampled_from([None, "north", "south"]), *[st.sampled_from(LABELS)] * 2)


def mean_recall(rows, voter=lambda row: None):
    def recall(label):
        voters = {voter(row) for row in rows if row[2] == label}
        return np.mean([np.mean([r[3] == label for r in rows if r[2] == label and voter(r) == v]) for v in voters])

    return np.mean([recall(label) for label in {row[2] for row in rows}]) if rows else np.nan


def within_site(rows):
    sites = [[row for row in rows if row[1] == site] for site in ("north", "south")]
    scores = [mean_recall(own) for own in sites if len({row[2] for row in own}) > 1]
    return np.mean(scores) if scores else np.nan


@given(st.lists(ROW, min_size=1, max_size=25))
def test_one_vote_a_group_and_within_site_follow_their_definitions_with_any_group_left_out(rows):
    results = [result_for(Example(str(n), g, label), said, site=site) for n, (g, site, label, said) in enumerate(rows)]
    metrics = measure(answers_of(task_info(), results))
    subsets = [rows, *([row for row in rows if row[0] != group] for group in sorted({row[0] for row in rows}))]
    expected = [mean_recall(own, voter=lambda row: row[0]) for own in subsets]
    assert metrics["group_balanced_accuracy"].values == pytest.approx(expected, nan_ok=True)
    assert ("within_site" in metrics) != np.isnan(within_site(rows))
    if "within_site" in metrics:
        assert metrics["within_site"].values == pytest.approx([*map(within_site, subsets)], nan_ok=True)


def test_the_owners_are_worth_more_with_one_vote_each():
    rows = CATMEOWS.rows()
    assert Jackknife(rows).effective_groups == pytest.approx(4.4, abs=0.05)
    assert measure(rows)["group_balanced_accuracy"].effective_groups == pytest.approx(10.3, abs=0.05)


@pytest.mark.parametrize("answer", [lambda row: None, lambda row: row.target, lambda row: LABELS[len(row.id) % 2]])
def test_a_lead_over_a_constant_has_the_models_own_interval_shifted(answer):
    rows = [Example("x" * n, f"dog{n}", LABELS[n % 5 == 0]) for n in range(1, 9)]
    results = [result_for(row, answer(row)) for row in rows]
    task = summarize(plan_for([task_info()], results), results, BaselineAnswers()).tasks["pitch"]
    low, high = task.intervals["group_balanced_accuracy"]
    answers = answers_of(task_info(), results)
    own, constant = (
        measure(each)["group_balanced_accuracy"] for each in (answers, replace(answers, prediction=0 * answers.target))
    )
    assert Jackknife(answers).difference(own, constant) == pytest.approx((low - 0.5, high - 0.5))
    assert Jackknife(answers).difference(constant, own) == pytest.approx((0.5 - high, 0.5 - low))
    low, high = task.intervals["balanced_accuracy"]
    assert task.baselines["constant"].lead.interval == pytest.approx((low - 0.5, high - 0.5))


@pytest.mark.parametrize(
    ("value", "low", "is_shortcut"), [(0.7, 0.4, True), (0.61, 0.55, True), (0.59, 0.55, False), (0.69, 0.49, False)]
)
def test_what_makes_a_control_a_shortcut(value, low, is_shortcut):
    assert find_shortcuts(0.7, {"site": Estimate(value=value, interval=(low, 1))}, 0.5) == ("site",) * is_shortcut


@pytest.mark.parametrize("in_background", [True, False])
def test_the_background_control_hears_the_room_and_not_the_call(in_background):
    def recording(example):
        random, time = np.random.default_rng(list(example.id.encode())), np.arange(8000) / 8000
        telling = np.sin(2 * np.pi * 400 * 2 ** LABELS.index(example.target) * time)
        call, room = (random.normal(size=8000), telling) if in_background else (telling, 0)
        return heard(Sound((0.3 * call * (time < 0.5) + 0.003 * (room + random.normal(size=8000))).astype("f"), 8000))

    task = Tones(make_examples(10), given=recording)
    results = mostly_right(task.examples())
    answers = fit_baselines(plan_for([task.info], results), results, [task]).tasks["pitch"]["background"]
    accuracy = np.mean([answers[row.id] == row.target for row in task.examples()])
    assert accuracy > 0.95 if in_background else accuracy < 0.55


def test_the_errors_of_ordered_scores_are_on_their_own_scale():
    scale = ("0", "1", "2", "10")
    rows = make_examples(5, 8, labels=scale)
    results = mostly_right(rows, 0.5, labels=scale)
    task = summarize(plan_for([task_info(kind="ordinal", labels=scale)], results), results, BaselineAnswers()).tasks[
        "pitch"
    ]
    true, said = (np.array([int(getattr(result, name)) for result in results]) for name in ("target", "prediction"))
    kappa = cohen_kappa_score(true, said, labels=range(11), weights="quadratic")
    assert task.figures["mean_absolute_error"] == pytest.approx(np.abs(true - said).mean())
    assert task.figures["quadratic_kappa"] == pytest.approx(kappa)
    assert task.intervals["mean_absolute_error"] and task.intervals["quadratic_kappa"]
