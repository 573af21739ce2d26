"""Warns of a split that is lopsided, or has too few test groups to give an interval."""

import math
from collections.abc import Iterator

import numpy as np

from data_contracts.support.effective_groups import MIN_EFFECTIVE_GROUPS, effective_groups
from pipelines.core.draft import Divided, unreadable_warnings

_SHARE_SLACK = 0.1
_LEAST_BALANCED_SHARE = 0.25


def split_warnings(divided: Divided) -> Iterator[str]:
    yield from unreadable_warnings(divided.draft)
    train, test = (len(divided.splits[split]) for split in ("train_raw", "test_raw"))
    share, target = test / (train + test), divided.recipe.get("test_share")
    if isinstance(target, float) and abs(share - target) > _SHARE_SLACK:
        yield f"The test side has {share:.0%} of the rows, not {target:.0%}, as groups stay whole and on known sides."
    if (balanced := len(divided.splits["train"])) < _LEAST_BALANCED_SHARE * train:
        yield (
            f"Balancing keeps only {balanced:,} of the {train:,} training rows in train, as a class is rare. "
            'To learn from all of them, score with "train_split": "train_raw".'
        )
    yield from _too_few_test_groups(divided)
    if divided.near_copies.unjudged * 2 > divided.draft.rows_in - len(divided.draft.dropped):
        yield (
            f"{divided.near_copies.unjudged:,} items are too short, silent or flat to search for near copies. "
            "Look at some. If they were cut by start and end, check that those are seconds."
        )


def _too_few_test_groups(divided: Divided) -> Iterator[str]:
    def effective_groups_in(*splits: str) -> float:
        rows = [item.values for split in splits for item in divided.splits[split]]
        group = np.unique([str(row["group_id"]) for row in rows], return_inverse=True)[1]
        task = divided.contract.main_task
        label = np.unique([str(task.is_measurement or task.label_of(row)) for row in rows], return_inverse=True)[1]
        return effective_groups(group, label, np.ones(len(rows)))

    if (effective := effective_groups_in("test")) < MIN_EFFECTIVE_GROUPS:
        groups = len({item.values["group_id"] for item in divided.splits["test"]})
        # Rounded down, so that 2.96 does not read as enough.
        uneven = (
            f", which are worth {math.floor(effective * 10) / 10:g} equal ones"
            if groups >= MIN_EFFECTIVE_GROUPS
            else ""
        )
        mends = effective_groups_in("train_raw", "test_raw") >= MIN_EFFECTIVE_GROUPS
        advice = ' Scoring with "test_split": "all" tests every group, '
        advice += "which mends that." if mends else "but even they are too few or too uneven."
        sites = divided.contract.chosen_sites(divided.recipe, lambda split: (i.values for i in divided.splits[split]))
        yield (
            f"The test side has too few groups for an interval: it has {groups}{uneven}, and an interval needs "
            f"{MIN_EFFECTIVE_GROUPS}.{'' if sites else advice}"
        )
