from collections import Counter

import numpy as np
import pytest
from scipy import stats

from benchmarks.designs import DESIGNS
from benchmarks.drawn_answers import simulate
from data_contracts.releases.release import open_folder
from evals.scores.answers import answers_of
from evals.scores.intervals import Jackknife
from evals.scores.metrics import measure
from evals.scores.warnings import interval_notice
from evals.tasks.task import Example
from tests.evals.saved_runs import make_examples, mostly_right, result_for, task_info


def interval_of(results, metric="accuracy"):
    answers = answers_of(task_info(), results)
    return Jackknife(answers).interval(measure(answers)[metric])


@pytest.mark.parametrize("design", ["CatMeows, test owners", "8 equal groups"])
def test_intervals_over_groups_cover_where_intervals_over_rows_do_not(design):
    coverage = simulate(DESIGNS[design], runs=400)
    assert all(0.91 <= share <= 0.99 for share in coverage.over_groups.values()), coverage
    assert max(coverage.over_rows.values()) < 0.9


def test_the_simulation_uses_the_real_owners(real_catmeows):
    release = open_folder(real_catmeows)
    labels = release.contract.main_task.labels
    for design, splits in [("all owners", ["train_raw", "test_raw"]), ("test owners", ["test_raw"])]:
        rows = Counter((row.group_id, row.values["context"]) for split in splits for row in release.rows(split))
        real = [[rows[owner, label] for label in labels] for owner in {owner for owner, _ in rows}]
        simulated = DESIGNS[f"CatMeows, {design}"].rows()
        assert sorted(simulated.by_group_and_class(simulated.target).tolist()) == sorted(real)


def test_on_equal_groups_a_difference_gets_the_paired_t_interval():
    examples = make_examples(7, 12)
    runs = [answers_of(task_info(), mostly_right(examples, share, seed)) for seed, share in enumerate((0.7, 0.4))]
    by_group = [(run.prediction == run.target).reshape(7, 12).mean(axis=1) for run in runs]
    interval = Jackknife(runs[0]).difference(*(measure(run)["accuracy"] for run in runs))
    assert interval == pytest.approx(tuple(stats.ttest_rel(*by_group).confidence_interval()))


def test_repeating_each_reply_does_not_narrow_the_interval():
    once = mostly_right(make_examples(6))
    repeated = [result.model_copy(update={"rollout": rollout}) for result in once for rollout in range(5)]
    assert interval_of(repeated) == pytest.approx(interval_of(once))


def test_a_perfect_score_is_no_certainty_and_one_mistake_does_not_raise_its_lower_end():
    examples = make_examples(4)
    perfect = [result_for(example, example.target) for example in examples]
    low, high = interval_of(perfect)
    assert interval_of([result_for(examples[0], "high"), *perfect[1:]])[0] < low < 0.8
    assert high == pytest.approx(1)


def test_a_constant_answer_has_exactly_the_balanced_accuracy_of_chance():
    results = [result_for(example, "low") for example in make_examples(4)]
    assert interval_of(results, "balanced_accuracy") == pytest.approx((1 / 3, 1 / 3))


def sized(*groups):
    return [
        Example(f"{group}-{row}", str(group), label)
        for group, labels in enumerate(groups)
        for row, label in enumerate(labels)
    ]


@pytest.mark.parametrize(
    ("examples", "words"),
    [
        (make_examples(2), "2 cats, and an interval needs 3"),
        (sized(["low"] * 50, *[["low"]] * 5), "6 cats, which are worth 1.2 equal ones"),
        (sized(["high"] * 5, *[["low"] * 5] * 2), "3 cats, which are worth 2.6 equal ones"),
        (make_examples(3), None),
    ],
    ids=["two groups", "one giant", "a class in one group", "three equal groups"],
)
def test_the_notice_before_a_run_agrees_with_the_interval_after_it(examples, words):
    notice = interval_notice(task_info(), examples)
    interval = interval_of(mostly_right(examples))
    if words:
        assert words in notice
        assert interval is None
    else:
        assert notice is None
        assert np.ptp(interval) > 0


def test_whoever_validates_is_not_sent_to_the_test_side():
    notices = [interval_notice(task_info(split=split), make_examples(2)) for split in ("test", "validation")]
    assert ["--split all" in notice for notice in notices] == [True, False]


def test_groups_that_mirror_each_other_give_no_interval_of_zero_width():
    rows = sized(*[["low"] * 7 + ["high"], ["low"] + ["high"] * 7] * 3)
    results = [result_for(row, ("low", "high")[int(row.group_id) % 2]) for row in rows]
    low, high = interval_of(results, "balanced_accuracy")
    assert low < 0.8 < 0.875 < high
