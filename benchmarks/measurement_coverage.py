"""How often a measurement's intervals hold the true score, and how often each finding is claimed without a signal.

    python -m benchmarks.measurement_coverage [--runs N] [--design NAME]

Every run draws synthetic values and features, and fits the product's own probe on the product's own folds. The true
score is what those fits reach on new animals, over all the runs together. Exits with 1 if a coverage is below 92%.
"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.coverage import ADDS, BY_INTERVAL, HOLDS, print_table
from benchmarks.designs import MEASURED_DESIGNS, Design
from benchmarks.simulated_study import SimulatedStudy
from evals.models.baselines import regressors
from evals.models.baselines.features import FeatureSet
from evals.models.probe import Probe
from evals.runs.results import ModelInfo
from evals.scores.answers import Answers, Floats, Ints
from evals.scores.beyond_controls import beyond_controls
from evals.scores.chance import interval_is_above
from evals.scores.intervals import Interval, Jackknife
from evals.scores.ladder import rung_estimate
from evals.scores.metrics import measure
from evals.tasks.label_kinds import Measurements
from evals.validation.cross_validation import fit_and_predict
from evals.validation.folds import GROUP, SITE

SCENARIOS = {"no signal": (0, False), "signal": (1, False), "no signal, skewed": (0, True), "signal, skewed": (1, True)}
"""A skewed value is the exponential of the other, which is about as skewed as PigWeb's cortisol."""
_FEATURES = 10
_FIXED = "not cross-validated"
_GROUP_SD, _ANIMAL_SD, _SITE_SD, _ROW_SD = 0.35, 0.5, 0.5, 0.7


class MeasuredStudy(SimulatedStudy):
    def __init__(self, design: Design) -> None:
        super().__init__(design)
        self.info = self.info.model_copy(update={"kind": "measurement", "labels": ()})
        self.rows = replace(self.rows, kind=Measurements())

    def sample(
        self, random: np.random.Generator, signal: float, skewed: bool, *, new_sites: bool
    ) -> tuple[Floats, Floats]:
        """Return values and features. Each has effects of site, group and animal. One feature follows the value."""
        rows = self.rows
        assert rows.animal is not None

        def effect(unit: Ints, spread: float) -> Floats:
            drawn: Floats = random.normal(0, spread, (unit.max() + 1, 1 + _FEATURES))[unit]
            return drawn

        table = effect(rows.group, _GROUP_SD) + effect(rows.animal, _ANIMAL_SD) + effect(np.arange(rows.rows), _ROW_SD)
        if new_sites and rows.site is not None:
            table += effect(rows.site, _SITE_SD)
        table[:, 1] += signal * table[:, 0]
        return np.exp(table[:, 0]) if skewed else table[:, 0], table[:, 1:]

    def predict(self, values: Floats, features: Floats, of_twins: Floats, rung: str) -> Floats:
        """Return the probe's held-out answers, and then the same fits' answers for the twins."""
        measured = {row: replace(row, target=str(value)) for row, value in zip(self._examples, values, strict=True)}
        rows, vectors = [*measured.values(), *self._twins.values()], np.vstack([features, of_twins])
        probe = Probe(lambda task, examples: [{0: vector} for vector in vectors], ModelInfo(kind="probe"))
        probe.prepare(self, rows)
        folds = [
            replace(
                fold, train=[measured[row] for row in fold.train], test=[measured.get(row, row) for row in fold.test]
            )
            for fold in self._folds
            if fold.rung == rung
        ]
        answers = fit_and_predict(probe, self, folds).labels[rung]
        return np.array([answers[row.id] for row in rows], float).reshape(2, -1)

    def baseline(self, values: Floats, *, knows_the_site: bool) -> Floats:
        sites = {row.site for row in self._examples if row.site and knows_the_site}
        given = [FeatureSet({f"at {site}": float(row.site == site) for site in sites}) for row in self._examples]
        answers = np.empty(len(values))
        for test in (self.layout.fold == fold for fold in set(self.layout.fold)):
            train, asked = ([given[row] for row in np.flatnonzero(rows)] for rows in (~test, test))
            answers[test] = [
                float(p.label) for p in regressors.ridge_regression(train, list(map(str, values[~test])), asked)
            ]
        return answers


def simulate(design: str, scenario: str, runs: int) -> tuple[dict[str, float], dict[str, float]]:
    """Return the coverage of each interval, and the rate of each claim."""
    study, (signal, skewed) = MeasuredStudy(MEASURED_DESIGNS[design]), SCENARIOS[scenario]
    random = np.random.default_rng([list(MEASURED_DESIGNS).index(design), list(SCENARIOS).index(scenario)])
    intervals: dict[tuple[str, str], list[Interval | None]] = defaultdict(list)
    of_twins: dict[str, list[Floats]] = defaultdict(list)
    claims: dict[str, list[bool]] = defaultdict(list)
    with threadpool_limits(1):
        for rung in [GROUP, SITE][: 1 + (study.rows.site is not None)] * runs:
            (values, features), twins = (study.sample(random, signal, skewed, new_sites=rung == SITE) for _ in range(2))
            predicted, for_twins = study.predict(values, features, twins[1], rung)
            of_twins[rung].append(np.array([twins[0], for_twins]))
            answers = replace(study.rows, target_value=values, predicted_value=predicted)
            score = rung_estimate(rung, answers)
            if rung == SITE:
                intervals[rung, "r2"].append(score.interval)
                claims[HOLDS].append(interval_is_above(score, 0))
                continue
            for name, metric in measure(answers).items():
                intervals[rung, name].append(Jackknife(answers).interval(metric))
            fixed = replace(answers, predicted_value=_fixed_model(features), is_cross_validated=False)
            of_twins[_FIXED].append(np.array([twins[0], _fixed_model(twins[1])]))
            for name, metric in measure(fixed).items():
                intervals[_FIXED, name].append(Jackknife(fixed).interval(metric))
            mean, site = (study.baseline(values, knows_the_site=knows) for knows in (False, True))
            claims[BY_INTERVAL].append(
                interval_is_above(score, measure(replace(answers, predicted_value=mean))["r2"].values[0])
            )
            beyond = beyond_controls(answers, np.empty((len(site), 0)), site[:, None], study.layout.fold)
            claims[ADDS].append(bool(not isinstance(beyond, str) and beyond.interval and beyond.interval[0] > 0))
    truths = {rung: measure(_together(pairs)) for rung, pairs in of_twins.items()}
    coverage = {
        name + {SITE: ", site rung", _FIXED: f", {_FIXED}"}.get(rung, ""): float(np.mean(held))
        for (rung, name), found in intervals.items()
        if (held := [low <= truths[rung][name].values[0] <= high for low, high in filter(None, found)])
    }
    return coverage, {name: float(np.mean(claimed)) for name, claimed in claims.items()}


def _fixed_model(features: Floats) -> Floats:
    """Answer as a model that was made elsewhere, such as a chat model, does."""
    return 0.5 + 0.5 * features[:, 0]


def _together(pairs: Sequence[Floats]) -> Answers:
    values, predicted = np.hstack(pairs)
    same = np.zeros(len(values), np.intp)
    return Answers(
        Measurements(), 1, same, same, same, same, np.ones(len(same)), target_value=values, predicted_value=predicted
    )


def main() -> int:
    parser = argparse.ArgumentParser(description="Coverage and false alarms for a measurement, with fitted models")
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--design", choices=MEASURED_DESIGNS, action="append")
    flags = parser.parse_args()
    cells = [(design, scenario) for design in flags.design or MEASURED_DESIGNS for scenario in SCENARIOS]
    with ProcessPoolExecutor() as pool:
        futures = {cell: pool.submit(simulate, *cell, flags.runs) for cell in cells}
        found = {cell: future.result() for cell, future in futures.items()}
    print(f"Percent of {flags.runs:,} runs, with: {'; '.join(SCENARIOS)}")
    print_table("Held the truth", {cell: coverage for cell, (coverage, _) in found.items()})
    print_table("Claimed", {cell: rates for cell, (_, rates) in found.items()})
    return int(min(share for coverage, _ in found.values() for share in coverage.values()) < 0.92)


if __name__ == "__main__":
    sys.exit(main())
