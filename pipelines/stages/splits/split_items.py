"""From items to splits."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

from data_contracts.contract import raw_split_of
from data_contracts.errors import OpenFarmError, list_some
from pipelines.core.cache import Cache
from pipelines.core.draft import Draft, Item
from pipelines.core.recipe import Recipe
from pipelines.sources.source import Source
from pipelines.stages.splits.balance import balanced_subset
from pipelines.stages.splits.copies import drop_conflicts, drop_copies, drop_near_copies, exact_copies
from pipelines.stages.splits.groups import Grouping
from pipelines.stages.splits.solver import choose_test_groups

# The copy that survives is the test side's, else an extra split's (1), else the training side's.
_COPY_PREFERENCE = {"test": 0, "train": 2}


def split_items(draft: Draft, source: Source, recipe: Recipe, cache: Cache, known_sides: Mapping[str, str]) -> Draft:
    """`known_sides` are those of the release being extended, which groups keep."""
    contract = draft.contract
    items = sorted(draft.items, key=lambda item: item.id)
    grouping = Grouping(items, exact_copies(items), known_sides)
    items, conflicts = drop_conflicts(items, contract)
    items, copies = drop_copies(items, within=grouping.group_id)
    sides = _solve_sides(items, grouping, source, recipe)

    def side_of(item: Item) -> str:
        return sides[grouping.group_id(item)]

    items, crossing = drop_copies(items, lambda item: None, lambda item: _COPY_PREFERENCE.get(side_of(item), 1))
    items, near, near_copies = drop_near_copies(items, side_of, contract, cache)

    by_side = defaultdict(list)
    for item in items:
        row = {"id": item.id, "group_id": grouping.group_id(item), "source_path": item.source_path}
        by_side[side_of(item)].append(replace(item, values=item.values | row))
    _require_every_class(by_side, source)
    splits = {side: balanced_subset(by_side[side], contract) for side in ("train", "test")}
    splits |= {raw_split_of(side): by_side[side] for side in ("train", "test", *contract.extra_splits) if by_side[side]}

    return replace(
        draft,
        items=[],
        splits=splits,
        dropped=[*draft.dropped, *conflicts, *copies, *crossing, *near],
        recipe=draft.recipe | recipe.split_settings(),
        # Groups that are absent this time keep their side too, in case they come back.
        sides={**known_sides, **{name: side for group, side in sides.items() for name in grouping.members[group]}},
        merged={group: names for group, names in grouping.members.items() if len(names) > 1 and group in sides},
        near_copies=near_copies,
    )


def _solve_sides(items: Sequence[Item], grouping: Grouping, source: Source, recipe: Recipe) -> dict[str, str]:
    task, fixed = source.contract.main_task, grouping.fixed_sides
    main = (task.label_column,)
    strata = source.strata or (main,)
    counted = dict.fromkeys([main, *strata, *((column,) for column in source.on_both_sides)])

    groups: dict[str, Counter[Hashable]] = defaultdict(Counter)
    classes = set()
    for item in items:
        if fixed.get(group := grouping.group_id(item), "train") in ("train", "test"):
            found = [(columns, tuple(item.values[column] for column in columns)) for columns in counted]
            found = [(columns, values) for columns, values in found if None not in values]
            groups[group].update(found)
            classes.update(found)

    test: set[str] = set()
    if groups and recipe.test_share:
        test = choose_test_groups(
            groups,
            recipe.test_share,
            strata=[key for key in classes if key[0] in strata],
            required={key for key in classes if key[0] == main},
            fixed=fixed,
        )
    return {group: "test" if group in test else "train" for group in groups} | fixed


def _require_every_class(by_side: Mapping[str, Sequence[Item]], source: Source) -> None:
    task, unit = source.contract.main_task, source.contract.group_unit
    problems = []
    for label in task.labels:
        train, test = (
            {item.values["group_id"] for item in by_side[side] if task.label_of(item.values) == label}
            for side in ("train", "test")
        )
        if not (train and test):
            groups = list_some(sorted(map(str, train | test)))
            problems.append(f"{label!r} occurs only in {groups}" if groups else f"no usable row is labelled {label!r}")
    if problems:
        raise OpenFarmError(
            f"{source.name} cannot be split so that every class is on both sides and no {unit} is: "
            f"{'; '.join(problems)}. Add rows of that class from other groups, or leave the class out."
        )
