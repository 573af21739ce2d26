"""The splitter, held to its specification by brute force on generated group structures."""

from collections import Counter
from dataclasses import replace
from fractions import Fraction
from itertools import combinations, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from data_contracts.catalog import CONTRACTS
from data_contracts.errors import OpenFarmError
from data_contracts.releases.manifest import Provenance
from pipelines.core.cache import Cache
from pipelines.core.draft import Decoded, Draft, Item
from pipelines.core.recipe import Recipe
from pipelines.sources import SOURCES
from pipelines.sources.samples.synthesis import random_for
from pipelines.stages.splits import fold_solver, solver
from pipelines.stages.splits.balance import balanced_subset
from pipelines.stages.splits.extending import Extended
from pipelines.stages.splits.split_items import split_items

GROUP = st.dictionaries(st.sampled_from("abc"), st.integers(1, 30), min_size=1)
GROUPS = st.dictionaries(st.text("pqrs", min_size=1, max_size=3), GROUP, min_size=1, max_size=8)
SHARES = st.sampled_from([0.1, 0.208, 0.25, 0.5])


@pytest.fixture(scope="module", autouse=True)
def short_search_for_folds():
    """The folds' evenness is tested elsewhere, and searching for it would take most of these tests' time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fold_solver, "_SEARCH_STEPS", 10)
        yield


def solve(groups, share, fixed=None):
    classes = sorted({name for counts in groups.values() for name in counts})
    return solver.choose_test_groups(groups, share, strata=classes, required=classes, fixed=fixed or {})


def cost(groups, test, share):
    target = Fraction(str(share))
    total, held = (sum((Counter(groups[name]) for name in names), Counter()) for names in (groups, test))
    return (
        sum(held[name] in (0, total[name]) for name in total),
        sum(abs(Fraction(held[name], total[name]) - target) for name in total),
        abs(Fraction(len(test), len(groups)) - target),
    )


@given(GROUPS, SHARES, st.data())
def test_few_groups_get_the_best_split_whatever_their_order(groups, share, data):
    fixed = data.draw(st.dictionaries(st.sampled_from(sorted(groups)), st.sampled_from(["train", "test"]), max_size=2))
    allowed = [
        test
        for size in range(len(groups) + 1)
        for test in combinations(groups, size)
        if all((name in test) == (side == "test") for name, side in fixed.items())
    ]
    found = solve(groups, share, fixed)
    assert found in map(set, allowed)
    assert cost(groups, found, share) == min(cost(groups, test, share) for test in allowed)
    assert solve(dict(data.draw(st.permutations(list(groups.items())))), share, fixed) == found


@pytest.mark.parametrize("seed", range(6))
def test_the_search_comes_close_to_the_exact_answer(seed, monkeypatch):
    random = random_for(seed)
    groups = {f"g{n}": {c: 1 + int(random.lognormal(2, 1)) for c in "abc" if random.rand() < 0.8} for n in range(18)}
    exact = cost(groups, solve(groups, 0.2), 0.2)
    monkeypatch.setattr(solver, "EXACT_UP_TO", 0)
    searched = cost(groups, solve(groups, 0.2), 0.2)
    assert searched[0] == 0 and exact[1] <= searched[1] <= exact[1] + Fraction(1, 50)


def test_the_search_puts_rare_classes_on_both_sides_among_many_groups():
    groups = {f"g{n}": {"common": 1 + n % 9} | ({f"rare{n // 2}": 1} if n < 20 else {}) for n in range(2000)}
    assert cost(groups, solve(groups, 0.2), 0.2)[0] == 0


def item(name, group, valence, content=None, side=None, species="Goat"):
    values = {"valence": valence, "species": species, "content_sha256": content or name}
    return Item(name, name, (group,), side, values)


def split(items, known_sides=None, test_share=0.3):
    provenance = Provenance(pins={}, content_sha256="0" * 64, verified=False, synthetic=True)
    decoded = Decoded(Draft(CONTRACTS["ungulate"], provenance, rows_in=len(items), dropped=[]), items, [], {})
    recipe = Recipe(test_share=test_share)
    return split_items(decoded, SOURCES["ungulate"], recipe, Cache(None), Extended(known_sides or {}))


def herd(groups="ABCD"):
    return [item(f"{group}{valence}", group, valence) for group in groups for valence in ("Positive", "Negative")]


def split_of(divided):
    return {row.id: name for name, rows in divided.splits.items() if name not in ("train", "test") for row in rows}


def test_animals_joined_by_a_copy_become_one_group_and_conflicts_are_all_dropped():
    copies = [item("a", "A", "Positive", "x"), item("b", "B", "Positive", "x")]
    conflict = [item("c", "C", "Positive", "y"), item("d", "D", "Negative", "y")]
    divided = split(herd() + copies + conflict)
    assert set(divided.merged.values()) == {("A", "B"), ("C", "D")}
    assert {(drop.source_path, drop.reason) for drop in divided.draft.dropped} == {
        ("b", "copy"),
        ("c", "label_conflict"),
        ("d", "label_conflict"),
    }


@pytest.mark.parametrize(("sides", "survivor"), [("ABP", "B"), ("AP", "P")])
def test_between_fixed_sides_a_copy_survives_in_the_order_test_extra_train(sides, survivor):
    fixed = {"A": "train", "B": "test", "P": "pig_family_heldout"}
    divided = split(herd() + [item(group, group, "Positive", "x", fixed[group]) for group in sides])
    assert [group for group in sides if group in split_of(divided)] == [survivor]
    assert not divided.merged


def test_a_copy_does_not_draw_a_free_group_into_an_extra_split():
    divided = split([*herd(), item("a", "A", "Positive", "x"), item("p", "P", "Positive", "x", "pig_family_heldout")])
    assert divided.sides["A"] in ("train", "test")


def test_an_impossible_split_names_the_class_and_its_group():
    items = [item(group, group, "Negative") for group in "ABCD"] + [item("only", "C", "Positive")]
    with pytest.raises(OpenFarmError, match="'Positive' occurs only in C"):
        split(items)


ROWS = st.lists(
    st.tuples(st.sampled_from("EFGHIJ"), st.sampled_from(["Positive", "Negative"]), st.integers(0, 40)), max_size=30
)


@given(ROWS, st.randoms())
def test_every_split_holds_groups_and_content_out_and_adds_up(rows, random):
    items = herd() + [item(f"row{n}", group, label, f"sound{sound}") for n, (group, label, sound) in enumerate(rows)]
    divided = split(items)
    train, test = divided.splits["train_raw"], divided.splits["test_raw"]
    for key in (lambda row: row.groups[0], lambda row: row.values["content_sha256"]):
        assert not set(map(key, train)) & set(map(key, test))
    assert len(train) + len(test) + len(divided.draft.dropped) == len(items)
    for name, raw in (("train", train), ("test", test)):
        smallest = min(Counter(row.values["valence"] for row in raw).values())
        assert Counter(row.values["valence"] for row in divided.splits[name]) == {
            "Positive": smallest,
            "Negative": smallest,
        }
    random.shuffle(items)
    assert split(items).splits == divided.splits


@given(ROWS, st.permutations("ABCD"))
def test_extending_keeps_every_known_side(rows, order):
    known = dict(zip(order, ["train", "test", "test", "train"], strict=True)) | {"absent": "test"}
    newcomers = [item(f"row{n}", group, label) for n, (group, label, _) in enumerate(rows)]
    assert known.items() <= split(herd() + newcomers, known).sides.items()


@settings(max_examples=150)
@given(st.lists(st.tuples(st.integers(0, 5), st.sampled_from("BFI")), max_size=11))
def test_the_balanced_subset_spreads_over_as_many_groups_as_any_could(rows):
    contract = CONTRACTS["catmeows"]
    labels = dict(zip("BFI", contract.main_task.labels, strict=True))
    items = [Item(str(n), "", (), None, {"group_id": g, "context": labels[c]}) for n, (g, c) in enumerate(rows)]
    by_class = [[group for group, code in rows if code == wanted] for wanted in "BFI"]
    quota = min(map(len, by_class))
    most = max(len(set().union(*choice)) for choice in product(*(combinations(c, quota) for c in by_class)))
    chosen = balanced_subset(items, contract)
    assert (len(chosen), len({row.values["group_id"] for row in chosen})) == (3 * quota, most)


def test_a_source_that_neither_fixes_sides_nor_has_a_share_is_told_so():
    with pytest.raises(OpenFarmError, match="the recipe has no test_share"):
        split(herd(), test_share=None)


def test_uneven_test_groups_are_told_by_what_they_are_worth():
    sizes = {"A": 2, "B": 1, "C": 1, "D": 1}
    items = [
        replace(item(f"{group}{label}{n}", group, label), side="train" if group == "D" else "test")
        for group, size in sizes.items()
        for label in ("Negative", "Positive")
        for n in range(size)
    ]
    assert "it has 3, which are worth 2.6 equal ones, and an interval needs 3." in " ".join(split(items).draft.warnings)
