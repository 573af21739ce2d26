"""How often `shortcuts` is right, on simulated recordings in groups of the real sizes.

    python -m benchmarks.shortcuts [--runs N]

A row has features of its call, of its background and of its site, and each group shifts all that it records. A model
is fitted on all of them and each control on its own, fold by fold. The label is carried by one of the three, with a
strength that puts the model 10 to 15 points above chance on average. Exits with 1 if a share is under 90%.
"""

import argparse
import sys
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.designs import CATMEOWS, SOUNDWEL, Design
from evals.models.probe import ridge_answers
from evals.scores.answers import Answers, Floats, Ints
from evals.scores.intervals import Estimate, Jackknife
from evals.scores.metrics import measure
from evals.scores.shortcuts import find_shortcuts, is_above_chance

CARRIERS = ("call", "site", "background")
_MARGIN = 0.125
_FOLDS, _DIMENSIONS, _GROUP_SD = 5, 4, 0.5
# How plainly a site marks its recordings. The model must hear the site, and the control is told it.
_SITE_MARK = 3.0


@dataclass(frozen=True)
class Run:
    margin: float
    is_above_chance: bool
    shortcuts: tuple[str, ...]


def simulate(design: Design, carrier: str, strength: float, seed: int) -> Run:
    random, rows = np.random.default_rng(seed), design.rows()
    by_size = np.argsort(-np.bincount(rows.group), kind="stable")
    fold = (np.argsort(by_size) % _FOLDS)[rows.group]
    # CatMeows has no sites, so its owners are dealt among three.
    site = rows.site if rows.site is not None else (np.argsort(by_size) % rows.classes)[rows.group]
    # Labels are drawn afresh, as the real ones go with the real sites.
    target = random.integers(rows.classes, size=rows.rows)
    if carrier == "site":
        target = np.where(random.random(rows.rows) < strength, site % rows.classes, target)

    def features(name: str) -> Floats:
        noise = random.normal(size=(rows.rows, _DIMENSIONS))
        shift = random.normal(0, _GROUP_SD, (rows.groups, _DIMENSIONS))[rows.group]
        values: Floats = noise + shift + (name == carrier) * strength * np.eye(_DIMENSIONS)[target]
        return values

    given = {
        "site": np.eye(site.max() + 1)[site],
        "conditions": features("conditions"),
        "background": features("background"),
    }
    heard_site = _SITE_MARK * given["site"] + random.normal(size=given["site"].shape)
    everything = np.hstack([features("call"), given["background"], given["conditions"], heard_site])
    rows = replace(rows, target=target, site=None)
    model, chance = _score(everything, rows, fold), 1 / rows.classes
    controls = {name: _score(table, rows, fold) for name, table in given.items()}
    return Run(model.value - chance, is_above_chance(model, chance), find_shortcuts(model, controls, chance))


def _score(table: Floats, rows: Answers, fold: Ints) -> Estimate:
    prediction = np.empty_like(rows.target)
    for held_out in (fold == number for number in range(_FOLDS)):
        prediction[held_out] = ridge_answers(table[~held_out], rows.target[~held_out], table[held_out], [0.01])[0]
    metric = measure(replace(rows, prediction=prediction), of_part=True)["balanced_accuracy"]
    return Estimate(value=metric.values[0], interval=Jackknife(rows).interval(metric))


def calibrate(design: Design, carrier: str) -> float:
    """The strength at which the model is `_MARGIN` above chance, by bisection on seeds of its own."""
    low, high = 0.0, 1.0 if carrier == "site" else 2.0
    for _ in range(7):
        middle = (low + high) / 2
        margin = np.mean([simulate(design, carrier, middle, 10**6 + seed).margin for seed in range(30)])
        low, high = (middle, high) if margin < _MARGIN else (low, middle)
    return (low + high) / 2


def main() -> int:
    parser = argparse.ArgumentParser(description="How often the right control is named as a shortcut")
    parser.add_argument("--runs", type=int, default=300)
    count, held = parser.parse_args().runs, True
    print("| Groups | The label is in | Points above chance | Runs clearly above | `shortcuts` is right |")
    print("| --- | --- | --- | --- | --- |")
    for name, design in (("CatMeows", CATMEOWS), ("SoundWel", SOUNDWEL)):
        for carrier in CARRIERS:
            strength = calibrate(design, carrier)
            runs = [simulate(design, carrier, strength, seed) for seed in range(count)]
            clear = [run for run in runs if run.is_above_chance]
            right = (
                [not run.shortcuts for run in runs]
                if carrier == "call"
                else [carrier in run.shortcuts for run in clear]
            )
            margin = 100 * np.mean([run.margin for run in runs])
            print(
                f"| {name} | the {carrier} | {margin:.1f} | {len(clear) / count:.0%} | {np.mean(right):.1%} |",
                flush=True,
            )
            held &= bool(np.mean(right) >= 0.9)
    return 0 if held else 1


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main())
