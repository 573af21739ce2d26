"""How often the 95% intervals hold the true score of a model that was not cross-validated, such as a chat model.

    python -m benchmarks.drawn_answers [--runs N]

Nothing is fitted: the answers are drawn, and some animals are easier than others.
Exits with 1 if the coverage of any interval over groups is outside 93% to 98%.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from benchmarks.designs import DESIGNS, Design
from evals.scores.answers import Answers, Floats, Ints
from evals.scores.intervals import Jackknife
from evals.scores.metrics import Replicates, measure

METRICS = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "macro_f1": "Macro F1",
    "group_balanced_accuracy": "Group balanced accuracy",
    "within_site": "Within site",
}

# On the logit of a right answer. Two models share part of an animal's effect, as they would a noisy recording.
_SKILLS = (0.7, 0.3)
_DISTANT_SKILLS = (0.9, 0.1)
_CLASS_EASE = np.array([0.3, -0.3, 0.0])
_SHARED_SD, _OWN_SD = 0.6, 0.5


@dataclass(frozen=True)
class Coverage:
    effective_groups: float
    over_groups: dict[str, float]
    over_rows: dict[str, float]


def true_scores(design: Design, skill: float) -> dict[str, float]:
    """The scores on endlessly many animals with this mix of classes, by quadrature and not by the code under test."""
    counts = design.counts.sum(axis=0)
    classes = counts.shape[1]
    effects, weights = np.polynomial.hermite_e.hermegauss(60)
    logits = skill + _CLASS_EASE[:classes, None] + np.hypot(_SHARED_SD, _OWN_SD) * effects
    recall = expit(logits) @ weights / weights.sum()
    true = counts.sum(axis=0) / counts.sum()
    hits, misses = true * recall, true * (1 - recall)
    named = hits + (misses.sum() - misses) / (classes - 1)
    macro_f1 = (2 * hits / (true + named)).mean()
    # No class is easier in one group or at one site than another, so the three balanced scores have one true value.
    return dict.fromkeys(METRICS, recall.mean()) | {"accuracy": hits.sum(), "macro_f1": macro_f1}


def _answers(rows: Answers, skills: tuple[float, float], runs: int) -> Iterator[list[Ints]]:
    """For each run, the answers of two models."""
    random, target = np.random.default_rng(0), rows.target

    def answer(skill: float, shared: Floats) -> Ints:
        effect = shared + random.normal(0, _OWN_SD, rows.groups)
        right = random.random(len(target)) < expit(skill + _CLASS_EASE[target] + effect[rows.group])
        return np.where(right, target, (target + random.integers(1, rows.classes, len(target))) % rows.classes)

    for _ in range(runs):
        shared = _SHARED_SD * random.standard_normal((rows.groups,))
        yield [answer(skill, shared) for skill in skills]


def _measured(rows: Answers, predictions: list[Ints], *, of_part: bool = False) -> list[dict[str, Replicates]]:
    return [measure(replace(rows, prediction=prediction), of_part=of_part) for prediction in predictions]


def simulate(design: Design, runs: int) -> Coverage:
    by_group = design.rows()
    layouts = [by_group, replace(by_group, group=np.arange(by_group.rows))]
    jackknives = [Jackknife(layout) for layout in layouts]
    truth, other_truth = (true_scores(design, skill) for skill in _SKILLS)
    covered: list[Counter[str]] = [Counter(), Counter()]
    for predictions in _answers(by_group, _SKILLS, runs):
        for layout, jackknife, tally in zip(layouts, jackknives, covered, strict=True):
            own, other = _measured(layout, predictions, of_part=layout is not by_group)
            for name in METRICS.keys() & own.keys():
                score, lead = jackknife.interval(own[name]), jackknife.difference(own[name], other[name])
                tally[name] += bool(score and score[0] <= truth[name] <= score[1])
                tally[f"{name} difference"] += bool(lead and lead[0] <= truth[name] - other_truth[name] <= lead[1])
    over_groups, over_rows = ({name: count / runs for name, count in tally.items()} for tally in covered)
    return Coverage(jackknives[0].effective_groups, over_groups, over_rows)


def power(design: Design, metric: str, runs: int) -> float:
    """The share of runs in which the paired interval finds the better of two models."""
    rows = design.rows()
    measured = (_measured(rows, predictions) for predictions in _answers(rows, _DISTANT_SKILLS, runs))
    leads = (Jackknife(rows).difference(better[metric], worse[metric]) for better, worse in measured)
    return sum(bool(lead and lead[0] > 0) for lead in leads) / runs


def main() -> int:
    parser = argparse.ArgumentParser(description="Coverage of the intervals over groups, and of intervals over rows")
    parser.add_argument("--runs", type=int, default=2000)
    runs = parser.parse_args().runs
    results = {name: simulate(design, runs) for name, design in DESIGNS.items()}

    def cell(result: Coverage, key: str) -> str:
        over_rows = f" ({100 * result.over_rows[key]:.0f})" if key in result.over_rows else ""
        return f"{100 * result.over_groups[key]:.1f}{over_rows}" if key in result.over_groups else ""

    print(f"Percent of {runs:,} runs covered: by intervals over groups (and by intervals over rows)\n")
    print(f"| | {' | '.join(results)} |\n|" + " --- |" * (1 + len(results)))
    print(f"| Effective groups | {' | '.join(f'{result.effective_groups:.1f}' for result in results.values())} |")
    for sign, suffix in (("", ""), ("Δ ", " difference")):
        for name, title in METRICS.items():
            print(f"| {sign}{title} | {' | '.join(cell(result, name + suffix) for result in results.values())} |")
    print("\nPercent of runs in which the paired interval finds the better model")
    for design, metric in (
        ("CatMeows, test owners", "balanced_accuracy"),
        ("CatMeows, all owners", "balanced_accuracy"),
        ("CatMeows, all owners", "group_balanced_accuracy"),
    ):
        print(f"{design}, {metric}: {100 * power(DESIGNS[design], metric, runs):.1f}")
    return 0 if all(0.93 <= share <= 0.98 for own in results.values() for share in own.over_groups.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
