import shutil
from collections import Counter
from itertools import product

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from data_contracts import open_release
from pipelines.stages.splits.fold_solver import choose_folds
from tests.pipelines.building import append, build, card, cli, edit, goat_dataset, refused, values
from tests.support import ROOT

CLASSES = ["calm", "upset"]


def solve(groups, count, fixed=None):
    counts = {name: dict(zip(CLASSES, rows, strict=True)) for name, rows in groups.items()}
    return choose_folds(counts, count, strata=CLASSES, required=CLASSES, fixed=fixed or {})


def cost(groups, folds, count):
    rows = np.array([[*own, sum(own)] for own in groups.values()])
    sums = np.array([rows[np.array(folds) == fold].sum(axis=0) for fold in range(1, count + 1)])
    return (sums[:, :2] == 0).sum(), np.square(sums / np.maximum(rows.sum(axis=0), 1)).sum()


def folds_of(release, column="group_id"):
    return {
        row.values[column]: row.values["fold_id"] for side in ("train_raw", "test_raw") for row in release.rows(side)
    }


@settings(max_examples=20)
@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)).filter(any), min_size=3, max_size=6))
def test_few_groups_get_the_most_even_folds_in_any_order(rows):
    groups = {f"g{number}": own for number, own in enumerate(rows)}
    folds = solve(groups, 3)
    assert folds == solve(dict(reversed(groups.items())), 3) and set(folds.values()) == {1, 2, 3}
    least = min(cost(groups, choice, 3) for choice in product((1, 2, 3), repeat=len(rows)))
    assert cost(groups, [folds[name] for name in groups], 3) == pytest.approx(least, abs=1e-4)


def test_there_are_no_more_folds_than_groups_and_known_ones_are_kept():
    assert sorted(solve({"a": (3, 3), "b": (2, 2)}, 4).values()) == [1, 2]
    assert solve({"a": (3, 3), "b": (2, 2), "c": (1, 1)}, 2, {"a": 2, "b": 2}) == {"a": 2, "b": 2, "c": 1}


def test_fold_1_has_every_class_and_the_most_groups():
    folds = solve({"large": (20, 20), "one class": (40, 0), "a": (5, 5), "b": (5, 0), "c": (5, 0)}, 3)
    assert Counter(folds.values())[1] == max(Counter(folds.values()).values()) and folds["a"] == 1


def test_real_catmeows_has_five_folds_of_whole_owners(real_catmeows):
    release = open_release(real_catmeows)
    assert release.manifest.format_version == 2 and release.manifest.folds == folds_of(release, "owner_id")
    assert set(values(release, "test_raw", "fold_id")) == {0}
    assert set(values(release, "train_raw", "fold_id")) == {1, 2, 3, 4}
    assert len({row.values["context"] for row in release.rows("train_raw") if row.values["fold_id"] == 1}) == 3


def test_extra_splits_have_no_fold_and_the_card_gives_the_classes_by_site(sample_releases):
    release = open_release(sample_releases["soundwel"])
    assert set(values(release, "unidentified", "fold_id")) == {None}
    assert "only one class of soundwel_valence: IASPB (Positive), IASPC (Negative)." in card(release)
    assert "| Site | Rows | Groups | Positive | Negative |" in card(release)
    assert "## Sites" not in card(open_release(sample_releases["catmeows"]))


def test_the_number_of_folds_is_a_setting_that_moves_no_side(workspace):
    toml = goat_dataset(workspace, goats=12)
    usual, three = build(toml), build(toml, "--set", "folds=3")
    assert (set(folds_of(usual).values()), set(folds_of(three).values())) == ({0, 1, 2, 3, 4}, {0, 1, 2})
    assert all(values(usual, split, "id") == values(three, split, "id") for split in usual.splits)
    assert "folds" in refused(toml, "--set", "folds=1", status=2)


def test_training_groups_that_a_near_copy_joins_share_a_fold(workspace):
    toml = goat_dataset(workspace, goats=12)
    before = folds_of(build(toml), "goat")
    one, other = (next(goat for goat, own in before.items() if own == fold).lower() for fold in (1, 2))
    samples, rate = soundfile.read(workspace / f"clips/{one}_0.wav")
    soundfile.write(workspace / f"clips/{other}_0.wav", samples / 2, rate)
    release = build(toml)
    after = folds_of(release, "goat")
    assert release.manifest.near_copies.similarities == (1,) and after[one.upper()] == after[other.upper()] != 0
    assert len(set(folds_of(release))) == 6


def test_extending_keeps_folds_also_under_a_new_name(workspace):
    first = build(toml := goat_dataset(workspace, goats=12))
    goat_dataset(workspace, goats=20)
    edit(workspace / "calls.csv", ",G", ",Goat ")
    edit(workspace / "calls.csv", "Hof Süd", "Farm")
    assert folds_of(build(toml, "--extend", first.location), "id").items() > folds_of(first, "id").items()
    assert not folds_of(build(toml), "id").items() > folds_of(first, "id").items()


def test_a_release_of_format_1_can_be_extended(workspace):
    old = open_release(shutil.copytree(ROOT / "tests/fixtures/format_1/release", workspace / "old"))
    new = build("catmeows", "--sample", "--extend", old.location)
    assert old.manifest.format_version == 1 and new.manifest.sides.items() > old.manifest.sides.items()
    assert {group for group, fold in folds_of(new).items() if fold == 0} >= set(values(old, "test", "group_id"))


def test_a_build_warns_of_too_few_test_groups_and_of_a_rare_class(workspace):
    warnings = cli("build", "--workers", 1, toml := goat_dataset(workspace)).err
    assert "too few groups for an interval: it has 1" in warnings and '"all" tests every group, which mends' in warnings
    assert "warning" not in cli("build", "--workers", 1, goat_dataset(workspace, 12), "--set", "test_share=0.5").err
    (workspace / "calls.csv").write_text("valence,goat,farm,age\n", encoding="utf-8")
    append(
        workspace / "calls.csv", *(f"{'calm' if n % 10 else 'upset'},G{n // 10},F{n // 10},{n % 7}" for n in range(100))
    )
    edit(toml, 'file = "filename"\n', "")
    assert "Balancing keeps only 16 of the 80" in cli("build", "--workers", 1, toml).err
