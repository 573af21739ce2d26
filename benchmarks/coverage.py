"""How often the intervals of a cross-validated model hold its true score, and how often each finding is claimed.

    python -m benchmarks.coverage [--runs N] [--design NAME]

Every run draws synthetic features, and fits the product's own probe on the product's own folds. The true score is what
those fits reach on new animals, averaged over the runs. Exits with 1 if a rate misses its target.
"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.designs import FITTED_DESIGNS
from benchmarks.simulated_study import BACKGROUND, CONDITIONS, Controls, SimulatedStudy
from evals.scores.answers import Answers, Floats
from evals.scores.beyond_controls import beyond_controls
from evals.scores.chance import interval_is_above
from evals.scores.intervals import Interval, Jackknife
from evals.scores.ladder import rung_estimate
from evals.scores.metrics import Replicates, measure
from evals.scores.per_class import class_replicates
from evals.scores.shortcuts import find_shortcuts
from evals.validation.folds import GROUP, SITE
from evals.validation.permutation import PERMUTATIONS, SIGNIFICANCE, permute_and_refit

# The distance between the classes' means. At this one, the uncorrected interval finds CatMeows' signal in about 70%.
SIGNAL = 1.85
NONE, CALL, CONFOUND = SCENARIOS = ("no signal", "signal", "signal only in what the controls measure")
# The forest is the slowest fit. Where it has nothing to find, one serves this many runs.
_RUNS_FOR_EACH_FOREST = 50
_PERMUTATIONS_ON_MANY_ROWS = 199

ABOVE_CHANCE, BY_INTERVAL = "Above chance, by permutation", "Above chance, by interval"
UNCORRECTED = "Above chance, by the uncorrected interval"
ADDS, SHORTCUT, HOLDS = "Adds to the controls", "Has a shortcut", "Holds at another site"
DIFFERENT = "Differs from an equal model"


@dataclass
class Tally:
    intervals: dict[str, list[Interval | None]] = field(default_factory=lambda: defaultdict(list))
    on_new_animals: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    claims: dict[str, list[bool]] = field(default_factory=lambda: defaultdict(list))

    def add(self, name: str, interval: Interval | None, on_new_animals: float) -> None:
        self.intervals[name].append(interval)
        self.on_new_animals[name].append(on_new_animals)

    def coverage(self) -> dict[str, float]:
        """Return the share of the intervals that hold the truth. A run that gets no interval claims nothing."""
        shares = {}
        for name, intervals in self.intervals.items():
            truth = np.nanmean(self.on_new_animals[name])
            if held := [low <= truth <= high for low, high in filter(None, intervals)]:
                shares[name] = float(np.mean(held))
        return shares

    def rates(self) -> dict[str, float]:
        return {name: float(np.mean(claims)) for name, claims in self.claims.items()}


def simulate(design: str, scenario: str, runs: int) -> Tally:
    study, tally = SimulatedStudy(FITTED_DESIGNS[design]), Tally()
    random = np.random.default_rng([list(FITTED_DESIGNS).index(design), SCENARIOS.index(scenario)])
    signal, earlier = SIGNAL * (scenario == CALL), None
    with threadpool_limits(1):
        for run in range(runs):
            features = study.draw(random, signal)
            if scenario == CONFOUND or run % _RUNS_FOR_EACH_FOREST == 0:
                measured = study.draw(random, 2 * SIGNAL * (scenario == CONFOUND), CONDITIONS + BACKGROUND)
                controls = study.fit_controls(measured)
            if scenario == CONFOUND:
                features[:, : measured.shape[1]] = measured
            answers, of_twins = study.fit_probe(features, study.draw(random, signal))
            _count_claims(tally, study, features, answers, controls)
            if scenario != CONFOUND:
                earlier = _count_intervals(tally, answers, of_twins, earlier)
                if answers.site is not None:
                    _count_site_rung(tally, study, random, signal)
    return tally


def _metrics(answers: Answers) -> dict[str, Replicates]:
    return measure(answers) | class_replicates(answers, 0)


def _count_intervals(
    tally: Tally, answers: Answers, of_twins: Answers, earlier: Mapping[str, Replicates] | None
) -> Mapping[str, Replicates]:
    """The `earlier` run's model had features of its own that were as good, so the true difference from it is 0."""
    jackknife, metrics, truths = Jackknife(answers), _metrics(answers), _metrics(of_twins)
    for name, metric in metrics.items():
        tally.add(name, jackknife.interval(metric), truths[name].values[0])
    uncorrected = jackknife.interval(metrics["balanced_accuracy"]._replace(is_cross_validated=False))
    tally.add("balanced_accuracy, uncorrected", uncorrected, truths["balanced_accuracy"].values[0])
    tally.claims[UNCORRECTED].append(bool(uncorrected and uncorrected[0] > 1 / answers.classes))
    for name in ("balanced_accuracy", "auc") if earlier else ():
        assert earlier is not None
        lead = jackknife.difference(metrics[name], earlier[name])
        tally.claims[f"{DIFFERENT}, in {name}"].append(bool(lead and not lead[0] <= 0 <= lead[1]))
    return metrics


def _count_claims(tally: Tally, study: SimulatedStudy, features: Floats, answers: Answers, controls: Controls) -> None:
    score, chance = rung_estimate(GROUP, answers), 1 / answers.classes
    test = permute_and_refit(
        study.layout, features, PERMUTATIONS if answers.rows < 1000 else _PERMUTATIONS_ON_MANY_ROWS
    )
    assert not isinstance(test, str)
    beyond = beyond_controls(answers, controls.measured, controls.predicted, study.layout.fold)
    shortcuts = find_shortcuts(score.value, {"all_controls": rung_estimate(GROUP, controls.forest)}, chance)
    tally.claims[ABOVE_CHANCE].append(test.p_value <= SIGNIFICANCE)
    tally.claims[BY_INTERVAL].append(interval_is_above(score, chance))
    tally.claims[ADDS].append(bool(not isinstance(beyond, str) and beyond.interval and beyond.interval[0] > 0))
    tally.claims[SHORTCUT].append(test.p_value <= SIGNIFICANCE and bool(shortcuts))


def _count_site_rung(tally: Tally, study: SimulatedStudy, random: np.random.Generator, signal: float) -> None:
    """Here each site marks its recordings too, and the twins come from new sites."""
    features, at_new_sites = (study.draw(random, signal, by_site=True) for _ in range(2))
    answers, of_twins = study.fit_probe(features, at_new_sites, SITE)
    score, chance = rung_estimate(SITE, answers), 1 / answers.classes
    truth = rung_estimate(SITE, of_twins).value
    tally.add("site rung", score.interval, truth)
    tally.add(
        "site rung, uncorrected", rung_estimate(GROUP, replace(answers, is_cross_validated=False)).interval, truth
    )
    tally.claims[HOLDS].append(interval_is_above(score, chance))


def misses(tallies: Mapping[tuple[str, str], Tally]) -> Iterator[str]:
    shares = []
    for (design, scenario), tally in tallies.items():
        coverage = {name: share for name, share in tally.coverage().items() if "uncorrected" not in name}
        shares += list(coverage.values())
        limits = dict.fromkeys((ABOVE_CHANCE, BY_INTERVAL, ADDS, SHORTCUT, HOLDS) if scenario == NONE else (), 0.05)
        limits |= {name: 0.07 for name in tally.claims if name.startswith(DIFFERENT)}
        yield from (f"{design}, {scenario}: {name}" for name, share in coverage.items() if share < 0.92)
        yield from (
            f"{design}, {scenario}: {name}" for name, rate in tally.rates().items() if rate > limits.get(name, 1)
        )
    if np.mean(shares) > 0.98:
        yield f"the mean coverage, {np.mean(shares):.1%}"


def print_table(title: str, cells: Mapping[tuple[str, str], Mapping[str, float]]) -> None:
    """Print a column for each design. A cell has a percentage for each scenario."""
    designs = list(dict.fromkeys(design for design, _ in cells))
    print(f"\n| {title} | {' | '.join(designs)} |\n|" + " --- |" * (1 + len(designs)))
    for name in dict.fromkeys(name for shares in cells.values() for name in shares):
        row = [
            ", ".join(
                f"{100 * shares[name]:.1f}" for (of, _), shares in cells.items() if of == design and name in shares
            )
            for design in designs
        ]
        print(f"| {name} | {' | '.join(row)} |")


def main() -> int:
    parser = argparse.ArgumentParser(description="Coverage and false alarms, with models that are really fitted")
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--design", choices=FITTED_DESIGNS, action="append")
    flags = parser.parse_args()
    cells = [(design, scenario) for design in flags.design or FITTED_DESIGNS for scenario in SCENARIOS]
    with ProcessPoolExecutor() as pool:
        # The last design is the slowest, and every run of the last scenario fits a forest.
        runs = {cell: flags.runs // 10 if cell[1] == CONFOUND else flags.runs for cell in cells}
        futures = {cell: pool.submit(simulate, cell[0], cell[1], runs[cell]) for cell in reversed(cells)}
        tallies = {cell: futures[cell].result() for cell in cells}
    print(f"Percent of {flags.runs:,} runs, with: {'; '.join(SCENARIOS)} (a tenth as many runs)")
    print_table("Held the truth", {cell: tally.coverage() for cell, tally in tallies.items()})
    print_table("Claimed", {cell: tally.rates() for cell, tally in tallies.items()})
    shares = [s for tally in tallies.values() for name, s in tally.coverage().items() if "uncorrected" not in name]
    print(f"\nMean coverage: {np.mean(shares):.1%}")
    for miss in (missed := list(misses(tallies))):
        print(f"Missed: {miss}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
