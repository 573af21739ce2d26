"""The metrics of a measurement, on synthetic answers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr
from sklearn.metrics import mean_absolute_error, r2_score

from benchmarks.coverage import BY_INTERVAL
from benchmarks.measurement_coverage import simulate
from evals.runs.results import Result
from evals.scores.answers import answers_of
from evals.scores.intervals import Jackknife
from evals.scores.metrics import measure
from evals.tasks.task import DatasetRef, TaskInfo

INFO = TaskInfo(
    name="cortisol",
    kind="measurement",
    labels=(),
    dataset=DatasetRef(id="x", revision="0"),
    split="test",
    group_unit="pig",
)


def answers(true, predicted):
    results = [
        Result(
            task="cortisol",
            id=f"{row:03}",
            group_id=f"{row % 6}",
            rollout=0,
            target=str(value),
            target_value=value,
            status="invalid" if np.isnan(answer) else "ok",
            prediction=None if np.isnan(answer) else str(answer),
        )
        for row, (value, answer) in enumerate(zip(true, predicted, strict=True))
    ]
    return answers_of(INFO, results)


@given(st.integers(0, 999), st.sampled_from([1e-12, 1, 1e9]), st.sampled_from([0, 1e5]), st.booleans())
def test_the_metrics_are_scikit_learns_and_scipys_in_any_unit(seed, unit, offset, has_gaps):
    random = np.random.default_rng(seed)
    drawn = random.lognormal(size=48).round(1)
    true, predicted = (unit * (offset + values) for values in (drawn, (drawn + random.normal(size=48)).round()))
    predicted[::5] *= np.nan if has_gaps else 1
    found, kept = measure(answers(true, predicted)), ~np.isnan(predicted)
    assert list(found) == ["r2", "mean_absolute_error", "spearman"]
    assert found["spearman"].values[0] == pytest.approx(spearmanr(true[kept], predicted[kept]).statistic)
    for place, rows in enumerate([kept, *(kept & (np.arange(48) % 6 != group) for group in range(6))]):
        assert found["r2"].values[place] == pytest.approx(r2_score(true[rows], predicted[rows]), abs=1e-7)
        error = mean_absolute_error(true[rows], predicted[rows])
        assert found["mean_absolute_error"].values[place] == pytest.approx(error, rel=1e-9, abs=0)


def test_intervals_stay_in_range_and_scale_with_the_unit():
    true = np.arange(48.0) ** 2
    predicted = true + np.random.default_rng(0).normal(0, 900, 48)

    def intervals(unit):
        given = answers(unit * true, unit * predicted)
        return {name: Jackknife(given).interval(metric) for name, metric in measure(given).items()}

    plain, tiny = intervals(1), intervals(1e-15)
    assert plain["r2"][0] < r2_score(true, predicted) < plain["r2"][1] < 1 and plain["mean_absolute_error"][0] > 0
    assert tiny["r2"] == pytest.approx(plain["r2"])
    assert np.array(tiny["mean_absolute_error"]) * 1e15 == pytest.approx(plain["mean_absolute_error"])


def test_r2_is_undefined_where_the_truth_does_not_vary():
    assert np.isnan(measure(answers([0.1] * 12, np.arange(12.0)))["r2"].values).all()


def test_the_intervals_of_a_fitted_model_hold_the_truth_on_skewed_values():
    coverage, claims = simulate("20 animals", "signal, skewed", runs=25)
    assert len(coverage) == 6 and np.mean(list(coverage.values())) >= 0.9 and claims[BY_INTERVAL] > 0.2
