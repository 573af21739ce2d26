import numpy as np
import pytest

from evals.scores.answers import Answers
from evals.scores.metrics import measure
from evals.tasks.label_kinds import Classes
from evals.validation.permutation import SIGNIFICANCE, Layout, permute_and_refit, permute_answers


def layout(labels_of_groups, rows_each=4, sites=1, folds=4):
    blocks = [(group, label) for group, labels in enumerate(labels_of_groups) for label in labels]
    group, target = np.repeat(blocks, rows_each, axis=0).T
    return Layout(group, target, group, group // 2 % sites, group // (2 * sites) % folds)


def with_group_effects(rows, random, signal=0, width=10):
    return (
        random.normal(size=(len(rows.group), width))
        + random.normal(size=(rows.group.max() + 1, width))[rows.group]
        + signal * rows.target[:, None]
    )


def test_labels_move_in_blocks_within_a_group_or_among_the_groups_of_one_site_and_fold():
    rows = layout([(0,), (1,)] * 8 + [(0, 2), (0, 1, 2)], sites=2, folds=2)
    true, *permuted = rows.arrangements(200)
    group, site, fold = (values[rows.first_rows] for values in (rows.group, rows.site, rows.fold))
    pool = np.where(group >= 16, group, -1 - 2 * site - fold)
    assert true.tolist() == rows.target[rows.first_rows].tolist()
    assert all(sorted(zip(pool, labels, strict=True)) == sorted(zip(pool, true, strict=True)) for labels in permuted)
    assert (np.array(permuted) != true).any(axis=0).all()


@pytest.mark.parametrize(
    ("groups", "metric"), [([(0, 1, 2), (0, 1)] * 5, "within_animal_auc"), ([(0,), (1,), (2,)] * 8, "auc")]
)
def test_the_statistic_of_fixed_answers_is_the_metric_of_that_name(groups, metric):
    rows = layout(groups, folds=1)
    scores = np.random.default_rng(0).integers(4, size=(len(rows.group), 3)) + 2.0 * np.eye(3)[rows.target]
    ones = np.ones(len(scores))
    answers = Answers(Classes(), 3, rows.group, rows.target, rows.target, 0 * rows.group, ones, scores=scores)
    test = permute_answers(rows, scores)
    assert (test.metric, test.permutations, test.p_value) == (metric, 999, 0.001)
    assert test.statistic == pytest.approx(measure(answers)[metric].values[0]) and test == permute_answers(rows, scores)


@pytest.mark.parametrize("width", [10, 200])
def test_features_that_tell_only_the_animal_are_seldom_above_chance_and_a_signal_is_found(width):
    rows, random = layout([(0,), (1,)] * 12), np.random.default_rng(0)
    p_values = [permute_and_refit(rows, with_group_effects(rows, random, 0, width), 99).p_value for _ in range(60)]
    assert np.mean(np.less_equal(p_values, 0.05)) <= 0.12 and 0.35 < np.mean(p_values) < 0.65
    assert permute_and_refit(rows, with_group_effects(rows, random, 1.5, width)).p_value <= SIGNIFICANCE


def test_wide_features_give_the_statistic_of_the_same_features_without_their_constant_columns():
    rows, random = layout([(0, 1)] * 10), np.random.default_rng(0)
    narrow = with_group_effects(rows, random, 0.3)
    wide = np.hstack([narrow, np.ones((len(narrow), 100))])
    assert permute_and_refit(rows, wide).statistic == pytest.approx(permute_and_refit(rows, narrow).statistic, abs=1e-3)


def test_a_test_that_could_never_succeed_is_not_made():
    random = np.random.default_rng(0)
    # Swapping the labels of all six animals only renames the classes, which is 1 arrangement in 32.
    six = layout([(0, 1)] * 6, folds=3)
    assert "too few ways" in permute_and_refit(six, with_group_effects(six, random, 5))
    assert permute_answers(six, np.eye(2)[six.target]).p_value <= SIGNIFICANCE
    one_class_a_site = layout([(0,), (0,), (1,), (1,)] * 10, sites=2, folds=1)
    assert "too few ways" in permute_answers(one_class_a_site, np.eye(2)[one_class_a_site.target])
