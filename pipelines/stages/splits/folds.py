"""Gives each training group a fold, counted from 1. Fold 0 is the test set."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from scipy.cluster.hierarchy import DisjointSet

from data_contracts.errors import list_some
from data_contracts.releases.manifest import KnownRow
from pipelines.core.draft import Item
from pipelines.core.recipe import Recipe
from pipelines.sources.source import Source
from pipelines.stages.splits.fold_solver import choose_folds
from pipelines.stages.splits.groups import Grouping
from pipelines.stages.splits.strata import count_strata

TEST_FOLD = 0


def solve_training_folds(
    items: Sequence[Item],
    near_pairs: Sequence[tuple[str, str]],
    grouping: Grouping,
    source: Source,
    count: int,
    known_folds: Mapping[str, int],
    earlier_rows: Mapping[str, KnownRow],
) -> tuple[dict[str, int], list[str]]:
    """Return the fold of each group of these training items, and warnings. A near copy keeps two groups together."""
    group_of = {item.id: grouping.group_id(item) for item in items}
    joined = DisjointSet(group_of.values())
    for one, other in near_pairs:
        if one in group_of and other in group_of:
            joined.merge(group_of[one], group_of[other])
    unit_of = {group: names[0] for names in map(sorted, joined.subsets()) for group in names}

    earlier: dict[str, Counter[int]] = defaultdict(Counter)
    for item in items:
        known = {fold for name in item.groups if (fold := known_folds.get(name, TEST_FOLD)) != TEST_FOLD}
        if (row := earlier_rows.get(item.id)) and row.fold:
            known.add(row.fold)
        earlier[unit_of[group_of[item.id]]].update(known)
    fixed = {unit: min(rows, key=lambda fold: (-rows[fold], fold)) for unit, rows in earlier.items() if rows}

    strata = count_strata(items, lambda item: unit_of[group_of[item.id]], source)
    folds = choose_folds(strata.by_group, count - 1, strata=strata.shared, required=strata.required, fixed=fixed)
    warnings = []
    if moved := sorted(group for group, unit in unit_of.items() if len(earlier[unit]) > 1):
        warnings.append(f"Rows of {list_some(moved)} changed fold, as a shared group or copy now joins two folds.")
    was_asked_for = count != Recipe().folds
    if was_asked_for and (made := len(set(folds.values())) + 1) < count:
        warnings.append(
            f"There are {made} folds, not {count}: the test side is one, and the training side has only "
            f"{joined.n_subsets} group(s) that can be held out from each other."
        )
    if max(folds.values()) >= count:
        warnings.append(f"There are more than {count} folds, as groups keep those of the release that is extended.")
    return {group: folds[unit] for group, unit in unit_of.items()}, warnings
