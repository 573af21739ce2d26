"""What leakage is worth on the real CatMeows clips: one classifier, cross-validated in three ways.

python -m pipelines build catmeows
python -m benchmarks.leakage [RELEASE]
"""

import argparse
import sys
from collections.abc import Sequence

import numpy as np
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GroupKFold

from data_contracts.errors import OpenFarmError
from data_contracts.media.audio import decode_audio
from data_contracts.releases.references import open_release
from data_contracts.support.console import run_command
from evals.models.baselines.classifiers import logistic_regression
from evals.models.baselines.features import FeatureSet, sound_statistics

FOLDS = 10
HELD_OUT = {"Random clips": "id", "Whole cats": "cat_id", "Whole owners": "owner_id"}


def cross_validate(clips: Sequence[FeatureSet], labels: Sequence[str], groups: Sequence[str], seed: int) -> float:
    """The balanced accuracy of all the folds' answers together, as one fold may lack a class."""
    answers = np.empty(len(clips), object)
    for known, asked in GroupKFold(FOLDS, shuffle=True, random_state=seed).split(answers, groups=groups):
        answers[asked] = logistic_regression(
            [clips[row] for row in known], [labels[row] for row in known], [clips[row] for row in asked]
        )
    return float(balanced_accuracy_score(labels, answers))


def measure_leakage(reference: str, repeats: int) -> dict[str, list[float]]:
    release = open_release(reference)
    if release.synthetic or release.contract.name != "catmeows":
        raise OpenFarmError(f"{reference} is not the real CatMeows. Run `python -m pipelines build catmeows`.")
    rows = release.rows("train_raw") + release.rows("test_raw")
    clips = [FeatureSet(sound_statistics(decode_audio(row.media("audio") or b""))) for row in rows]
    labels = [str(row.values["context"]) for row in rows]
    return {
        name: [
            cross_validate(clips, labels, [str(row.values[column]) for row in rows], seed) for seed in range(repeats)
        ]
        for name, column in HELD_OUT.items()
    }


def main() -> int:
    parser = argparse.ArgumentParser(description="Balanced accuracy on CatMeows by what is held out")
    parser.add_argument("release", nargs="?", default="catmeows")
    parser.add_argument("--repeats", type=int, default=10)
    args = parser.parse_args()
    results = measure_leakage(args.release, args.repeats)
    print(f"| Held out | Balanced accuracy | Range over {args.repeats} draws of the folds |\n| --- | --- | --- |")
    for name, scores in results.items():
        print(f"| {name} | {np.mean(scores):.2f} | {min(scores):.2f} to {max(scores):.2f} |")
    return 0


if __name__ == "__main__":
    sys.exit(run_command(main))
