"""Runs the steps of the splits stage in order, and explains a split that cannot be made."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from data_contracts.contract import raw_split_of
from data_contracts.errors import OpenFarmError, list_some
from data_contracts.releases.manifest import Drop
from pipelines.core.cache import Cache
from pipelines.core.draft import Decoded, Divided, Item
from pipelines.core.recipe import Recipe
from pipelines.sources.source import Source
from pipelines.stages.splits.balance import balanced_subset
from pipelines.stages.splits.copies import drop_conflicts, drop_copies, drop_near_copies, exact_copies, is_flat
from pipelines.stages.splits.extending import Extended, changed_side_warnings
from pipelines.stages.splits.folds import TEST_FOLD, solve_training_folds
from pipelines.stages.splits.groups import Grouping
from pipelines.stages.splits.solver import choose_test_groups
from pipelines.stages.splits.strata import count_strata
from pipelines.stages.splits.warnings import split_warnings

# The copy that survives is the test side's, else an extra split's (1), else the training side's.
_COPY_PREFERENCE = {"test": 0, "train": 2}
_LAST_CHOICE = 3


def split_items(decoded: Decoded, source: Source, recipe: Recipe, cache: Cache, earlier: Extended) -> Divided:
    contract = decoded.draft.contract
    items = sorted(decoded.items, key=lambda item: item.id)
    earlier = earlier.matched(decoded, cache)
    earlier_rows = {
        item.id: earlier.matches[item.id].earlier
        for item in items
        if item.id in earlier.matches and not is_flat(item, cache)
    }
    copy_sets = exact_copies(items)
    flat = {same[0].content_sha256 for same in copy_sets if is_flat(same[0], cache)}
    telling_copies = [same for same in copy_sets if same[0].content_sha256 not in flat]
    earlier_sides = {row_id: row.side for row_id, row in earlier_rows.items()}
    grouping = Grouping(items, decoded.links, telling_copies, earlier.sides, earlier_sides)
    items, conflicts = drop_conflicts(items, contract)
    items, copies = drop_copies(items, within=grouping.group_id)
    # All but one of the flat copies will go, so they must not count towards the test share.
    sides = {grouping.group_id(item): "train" for item in items}
    sides |= _solve_sides([item for item in items if item.content_sha256 not in flat], grouping, source, recipe)

    def item_side(item: Item) -> str:
        return sides[grouping.group_id(item)]

    def preference(item: Item) -> int:
        return _LAST_CHOICE if earlier.changes_side(item, item_side(item)) else _COPY_PREFERENCE.get(item_side(item), 1)

    items, crossing = drop_copies(items, lambda item: None, preference)
    items, moved = earlier.drop_changed_sides(items, item_side)
    items, near, near_copies = drop_near_copies(items, item_side, contract, cache)

    dropped = [*conflicts, *copies, *crossing, *moved, *near]
    _remember_dropped(dropped, decoded.items, cache)

    by_side = defaultdict(list)
    for item in items:
        by_side[item_side(item)].append(item)
    causes = [*grouping.merge_warnings(), *changed_side_warnings(moved)]
    if not (recipe.test_share or by_side["test"]):
        causes.append("No row is fixed to the test side, and the recipe has no test_share.")
    _require_every_class(by_side, grouping, source, causes)
    folds, warnings = solve_training_folds(
        by_side["train"], near_copies.pair_ids, grouping, source, recipe.folds, earlier.folds, earlier_rows
    )
    folds |= {group: TEST_FOLD for group, side in sides.items() if side == "test"}

    def as_row(item: Item) -> Item:
        group = grouping.group_id(item)
        row = {"id": item.id, "group_id": group, "fold_id": folds.get(group), "source_path": item.source_path}
        return replace(item, values=item.values | row)

    for side_items in by_side.values():
        side_items[:] = map(as_row, side_items)
    tested_before = set(earlier.earlier_test(by_side["test"]).values())
    splits = {side: balanced_subset(by_side[side], contract, tested_before) for side in ("train", "test")}
    splits |= {raw_split_of(side): by_side[side] for side in ("train", "test", *contract.extra_splits) if by_side[side]}

    divided = Divided(
        draft=replace(decoded.draft, dropped=[*decoded.draft.dropped, *dropped]),
        splits=splits,
        recipe=decoded.recipe | recipe.split_settings(),
        # Groups that are absent this time keep their side and fold too, in case they come back.
        sides=earlier.sides | {name: side for group, side in sides.items() for name in grouping.members[group]},
        folds=earlier.folds | {name: fold for group, fold in folds.items() for name in grouping.members[group]},
        merged={group: names for group, names in grouping.members.items() if len(names) > 1 and group in sides},
        absent=earlier.absent(by_side["train"] + by_side["test"], decoded.recipe),
        near_copies=near_copies,
    )
    warnings = [*causes, *earlier.warnings(splits), *warnings, *split_warnings(divided)]
    return replace(divided, draft=replace(divided.draft, warnings=warnings))


def _remember_dropped(dropped: Sequence[Drop], items: Sequence[Item], cache: Cache) -> None:
    """Keep the media of dropped items findable, so that a release's page can show what was left out."""
    keys = {item.content_sha256: item.cache_key for item in items}
    for content in {entry.content_sha256 for entry in dropped}:
        if content and (key := keys[content]):
            cache.remember(content, key)


def _solve_sides(items: Sequence[Item], grouping: Grouping, source: Source, recipe: Recipe) -> dict[str, str]:
    fixed = grouping.fixed_sides
    on_a_side = (item for item in items if fixed.get(grouping.group_id(item), "train") in ("train", "test"))
    strata = count_strata(on_a_side, grouping.group_id, source)
    test: set[str] = set()
    if strata.by_group and recipe.test_share:
        test = choose_test_groups(
            strata.by_group, recipe.test_share, strata=strata.shared, required=strata.required, fixed=fixed
        )
    return {group: "test" if group in test else "train" for group in strata.by_group} | fixed


def _require_every_class(
    by_side: Mapping[str, Sequence[Item]], grouping: Grouping, source: Source, causes: Sequence[str]
) -> None:
    task, unit = source.contract.main_task, source.contract.group_unit
    problems = {}
    for label in task.classes:
        train, test = (
            {grouping.group_id(item) for item in by_side[side] if task.class_of(item.values) == label}
            for side in ("train", "test")
        )
        if not (train and test):
            groups = list_some(sorted(train | test))
            problems[label] = f"{label!r} occurs only in {groups}" if groups else f"no usable row is labelled {label!r}"
    if problems and (advice := _advice_on_test_groups(by_side, source, problems)):
        raise OpenFarmError(" ".join([advice, *causes]))
    if problems:
        raise OpenFarmError(
            f"{source.name} cannot be split so that every class is on both sides and no {unit} is: "
            f"{'; '.join(problems.values())}. " + " ".join([*causes, _advice_on_classes(source, problems)])
        )


def _advice_on_test_groups(by_side: Mapping[str, Sequence[Item]], source: Source, classes: Collection[str]) -> str:
    """Return advice on the user's `test_groups` if another choice of them would do, and else an empty text."""
    if not source.origin.is_from_toml or source.recipe.test_share:
        return ""
    task = source.contract.main_task
    for label in classes:
        for side, fault, remedy in (("train", "no group", "Add"), ("test", "every group", "Take out")):
            # The first of an item's groups may be its recording, which test_groups cannot name.
            groups = {item.groups[-1] for item in by_side[side] if task.class_of(item.values) == label}
            if len(groups) > 1:
                return (
                    f"test_groups of {source.name} names {fault} that has {label!r}, but every class must be on both "
                    f"sides. {remedy} one of {list_some(sorted(groups))}."
                )
    return ""


def _advice_on_classes(source: Source, classes: Collection[str]) -> str:
    task, advice = source.contract.main_task, "Add rows of that class from other groups"
    if not source.origin.is_from_toml or len(task.classes) - len(classes) < 2:
        return f"{advice}."
    labels = [label for label in task.labels if task.class_of({task.label_column: label}) in classes]
    return (
        f"{advice}, or leave the class out with missing = {json.dumps(labels, ensure_ascii=False)} at the top of the "
        "TOML file, beside any texts that it lists already. Those count as blank in every column."
    )
