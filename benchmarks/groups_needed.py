"""Checks `groups_needed` on subsets of a release's groups. Each subset should ask for as many as the whole does.

python -m benchmarks.groups_needed [DATASET] [--subsets N]

`baseline/features` is cross-validated afresh on each subset, with the release's own folds.
"""

import argparse
from dataclasses import replace

import numpy as np

from evals.environments import ANY_DATASET, load_tasks
from evals.models.baselines.model import BaselineModel
from evals.runs.rollouts import Rollout
from evals.scores.answers import answers_of
from evals.scores.intervals import Jackknife, groups_needed
from evals.scores.metrics import measure
from evals.tasks.sampling import storage_order
from evals.tasks.task import Example
from evals.validation.cross_validation import fit_and_predict
from evals.validation.folds import GROUP, make_folds


def main() -> None:
    parser = argparse.ArgumentParser(description="Whether subsets of the groups agree on how many are needed")
    parser.add_argument("dataset", nargs="?", default="soundwel")
    parser.add_argument("--subsets", type=int, default=40)
    flags = parser.parse_args()
    (task,) = load_tasks(ANY_DATASET, {"dataset_id": flags.dataset, "test_split": "all", "include_tabular_data": False})
    model, examples, random = BaselineModel("features", {}), task.examples(), np.random.default_rng(0)
    model.prepare(task, sorted(examples, key=storage_order))
    folds, groups = list(make_folds(task, examples, ladder=False)), sorted({row.group_id for row in examples})

    def needed(chosen: set[str]) -> int | None:
        def among_chosen(rows: list[Example]) -> list[Example]:
            return [row for row in rows if row.group_id in chosen]

        subset = [replace(fold, train=among_chosen(fold.train), test=among_chosen(fold.test)) for fold in folds]
        labels = fit_and_predict(model, task, [fold for fold in subset if fold.test]).labels[GROUP]
        results = [Rollout(task, row, 0).labelled(labels[row.id], None, {}) for row in examples if row.id in labels]
        answers = answers_of(task.info, results, is_cross_validated=True)
        jackknife = Jackknife(answers)
        return groups_needed(
            jackknife.interval(measure(answers)["balanced_accuracy"]), answers.groups, jackknife.effective_groups
        )

    print(f"All {len(groups)} groups ask for {needed(set(groups))}.")
    for size in (len(groups) // 8, len(groups) // 4, len(groups) // 2):
        asked = [needed(set(random.choice(groups, size, replace=False))) for _ in range(flags.subsets)]
        quartiles = np.quantile([number for number in asked if number], (0.25, 0.5, 0.75), method="nearest")
        print(f"Subsets of {size}: the quartiles are {quartiles.tolist()}, and {asked.count(None)} have no interval.")


if __name__ == "__main__":
    main()
