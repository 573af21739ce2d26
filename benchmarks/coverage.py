"""How often the 95% intervals hold the true score, on simulated models that find some animals easier than others.

    python -m benchmarks.coverage [--runs N]

Exits with 1 if the coverage of any interval over groups is outside 91% to 99%.
"""

import argparse
import sys
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from evals.scores.answers import Answers, Floats, Ints
from evals.scores.intervals import Jackknife
from evals.scores.metrics import measure

# Each group's rows by class. CatMeows: brushing, isolation, food. SoundWel: negative, positive.
_OWNERS = {
    "SIM01": (57, 92, 39), "GIA01": (26, 26, 2), "DEL01": (0, 45, 3), "RIT01": (10, 10, 11), "FED01": (10, 3, 14),
    "NAI01": (4, 15, 8), "ELI01": (11, 0, 10), "FER01": (0, 20, 0), "BEN01": (4, 6, 4), "GIO01": (3, 1, 1),
    "GIU01": (2, 3, 0),
}  # fmt: skip
_TEST_OWNERS = ("RIT01", "NAI01", "FER01", "BEN01", "GIO01", "GIU01")
_SOUNDWEL = [
    (364, 141), (207, 139), (164, 63), (110, 100), (201, 0), (113, 73), (149, 32), (134, 45), (101, 69), (140, 28),
    (159, 6), (128, 23), (102, 43), (131, 12), (113, 16), (88, 34), (107, 6), (87, 23), (75, 30), (7, 95), (85, 12),
    (90, 6), (93, 0), (71, 18), (8, 79), (65, 22), (79, 6), (85, 0), (53, 18), (61, 10), (71, 0), (58, 12), (58, 0),
    (53, 4), (3, 53), (50, 0), (35, 12), (29, 15), (43, 0), (39, 0), (36, 0), (29, 6), (29, 6), (22, 11), (33, 0),
    (31, 1), (31, 0), (29, 0), (27, 1), (28, 0), (27, 0), (23, 3), (0, 25), (15, 9), (18, 6), (11, 10),
    *[(10, 10)] * 13, (10, 9), (10, 9), (10, 9), (19, 0), (8, 10), (10, 8), (16, 2), (9, 8), (9, 8), (10, 7), (10, 7),
    (10, 7), (10, 6), (9, 6), (14, 0), (14, 0), (0, 13), (11, 2), (9, 3), (0, 11), (10, 0), (8, 0), (6, 0), (6, 0),
    (4, 0), (4, 0), (4, 0), (3, 0), (1, 0),
]  # fmt: skip
DESIGNS = {
    "CatMeows, all owners": np.array(list(_OWNERS.values())),
    "CatMeows, test owners": np.array([_OWNERS[owner] for owner in _TEST_OWNERS]),
    "SoundWel, identified": np.array(_SOUNDWEL),
    "8 equal groups": np.full((8, 3), 7),
    "30 equal groups": np.full((30, 3), 7),
}
METRICS = ("accuracy", "balanced_accuracy", "macro_f1")

# On the logit of a right answer. Two models share part of an animal's effect, as they would a noisy recording.
_SKILLS = (0.7, 0.3)
_CLASS_EASE = np.array([0.3, -0.3, 0.0])
_SHARED_SD, _OWN_SD = 0.6, 0.5


@dataclass(frozen=True)
class Coverage:
    effective_groups: float
    over_groups: dict[str, float]
    over_rows: dict[str, float]


def true_scores(counts: Ints, skill: float) -> dict[str, float]:
    """The scores on endlessly many animals with this mix of classes, by quadrature and not by the code under test."""
    classes = counts.shape[1]
    effects, weights = np.polynomial.hermite_e.hermegauss(60)
    logits = skill + _CLASS_EASE[:classes, None] + np.hypot(_SHARED_SD, _OWN_SD) * effects
    recall = expit(logits) @ weights / weights.sum()
    true = counts.sum(axis=0) / counts.sum()
    hits, misses = true * recall, true * (1 - recall)
    named = hits + (misses.sum() - misses) / (classes - 1)
    return dict(zip(METRICS, (hits.sum(), recall.mean(), (2 * hits / (true + named)).mean()), strict=True))


def simulate(counts: Ints, runs: int, seed: int = 0) -> Coverage:
    random = np.random.default_rng(seed)
    groups, classes = counts.shape
    group, target = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), classes)
    perfect = Answers("classes", classes, group, target, target, np.zeros_like(group), np.ones(len(group)))
    layouts = [perfect, replace(perfect, group=np.arange(len(group)))]
    jackknives = [Jackknife(layout) for layout in layouts]
    truth, rival_truth = (true_scores(counts, skill) for skill in _SKILLS)

    def answer(skill: float, shared: Floats) -> Ints:
        effect = shared + random.normal(0, _OWN_SD, groups)
        right = random.random(len(target)) < expit(skill + _CLASS_EASE[target] + effect[group])
        return np.where(right, target, (target + random.integers(1, classes, len(target))) % classes)

    covered: list[Counter[str]] = [Counter(), Counter()]
    for _ in range(runs):
        shared = _SHARED_SD * random.standard_normal((groups,))
        predictions = [answer(skill, shared) for skill in _SKILLS]
        for layout, jackknife, tally in zip(layouts, jackknives, covered, strict=True):
            own, rival = (measure(replace(layout, prediction=prediction)) for prediction in predictions)
            for name in METRICS:
                score, lead = jackknife.interval(own[name]), jackknife.difference(own[name], rival[name])
                tally[name] += bool(score and score[0] <= truth[name] <= score[1])
                tally[f"{name} difference"] += bool(lead and lead[0] <= truth[name] - rival_truth[name] <= lead[1])
    over_groups, over_rows = ({name: count / runs for name, count in tally.items()} for tally in covered)
    return Coverage(jackknives[0].effective_groups, over_groups, over_rows)


def main() -> int:
    parser = argparse.ArgumentParser(description="Coverage of the intervals over groups, and of intervals over rows")
    parser.add_argument("--runs", type=int, default=2000)
    runs = parser.parse_args().runs
    columns = [*METRICS, *(f"{name} difference" for name in METRICS)]
    titles = ["Accuracy", "Balanced accuracy", "Macro F1", "Δ accuracy", "Δ balanced accuracy", "Δ macro F1"]
    print(f"Percent of {runs:,} runs covered: by intervals over groups (and by intervals over rows)\n")
    print("| Design | Groups | Effective | " + " | ".join(titles) + " |\n|" + " --- |" * 9)
    held = True
    for name, counts in DESIGNS.items():
        result = simulate(counts, runs)
        cells = [f"{100 * result.over_groups[key]:.1f} ({100 * result.over_rows[key]:.0f})" for key in columns]
        print(f"| {name} | {len(counts)} | {result.effective_groups:.1f} | {' | '.join(cells)} |", flush=True)
        held &= all(0.91 <= share <= 0.99 for share in result.over_groups.values())
    return 0 if held else 1


if __name__ == "__main__":
    sys.exit(main())
