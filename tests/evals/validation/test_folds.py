import json
from collections import Counter
from dataclasses import replace

import pytest

import evals
from data_contracts import OpenFarmError, open_release
from evals.chat.tasks import chat_task
from evals.environments import load_tasks
from evals.tasks.task import Example
from evals.validation.folds import make_folds
from tests.evals.saved_runs import LABELS, Tones
from tests.support import ROOT


def task_of(release, **arguments):
    return load_tasks("openfarm-dataset", {"dataset_id": str(release), **arguments})[0]


def folds_of(task):
    return list(make_folds(task, task.examples(), ladder=True))


def test_every_real_meow_is_answered_once_on_each_rung_by_a_fit_that_never_saw_what_is_held_out(real_catmeows):
    folds = folds_of(task_of(real_catmeows, test_split="all"))
    for rung, column in {"rows": "id", "animal": "cat_id", "group": "owner_id"}.items():
        own = [fold for fold in folds if fold.rung == rung]
        assert sorted(Counter(row.id for fold in own for row in fold.test).values()) == [1] * 440
        for fold in own:
            assert len(fold.train) + len(fold.test) == 440
            assert {row.info[column] for row in fold.train}.isdisjoint(row.info[column] for row in fold.test)
    assert {fold.rung for fold in folds} == {"rows", "animal", "group"}
    assert all({str(row.info["fold_id"]) for row in fold.test} == {fold.name} for fold in folds if fold.rung == "group")


def test_on_real_catmeows_the_ladder_falls_and_one_vote_an_owner_gives_a_narrow_interval(real_catmeows, workspace):
    arguments = {"test_split": "all", "include_tabular_data": False}
    summary = evals.evaluate(real_catmeows, "baseline/features", arguments, "run")
    task = summary["tasks"]["catmeows_context"]
    assert summary == json.loads((workspace / "run/summary.json").read_bytes())
    assert task["ladder"]["rows"] > task["ladder"]["animal"] > task["ladder"]["group"] == task["balanced_accuracy"]
    assert task["permutation"]["p_value"] <= 0.005 and task["intervals"]["balanced_accuracy"][0] < task["chance"]
    assert task["figures"] == pytest.approx({"auc": 0.644, "within_animal_auc": 0.674}, abs=0.005)
    low, high = task["intervals"]["group_balanced_accuracy"]
    assert high - low < 0.3 and (task["scored"], task["chance"], task["within_site"]) == (440, 1 / 3, None)


@pytest.mark.slow
def test_on_real_soundwel_the_score_tells_the_lab_and_a_second_run_fits_nothing(real_soundwel, capsys):
    arguments = {"test_split": "all", "include_tabular_data": False}
    task = evals.evaluate(real_soundwel, "baseline/features", arguments)["tasks"]["soundwel_valence"]
    assert "site" in task["shortcuts"] and task["shortcut_sentence"].startswith(
        "The recording team's name alone scores"
    )
    assert task["ladder"]["site"] < 0.65 and task["intervals"]["within_site"][1] < task["balanced_accuracy"]
    assert capsys.readouterr().err.count("Fitting") == 6
    assert evals.evaluate(real_soundwel, "baseline/features", arguments)["tasks"]["soundwel_valence"] == task
    assert "Fitting" not in capsys.readouterr().err
    evals.evaluate(real_soundwel, "baseline/majority", {"test_split": "all", "modality": "text"}, num_examples=9)
    assert capsys.readouterr().err.count("Fitting") == 2  # itself, and the features of the text: no control


def test_the_site_rung_also_leaves_out_the_groups_that_were_seen_at_that_site():
    places = {"a": "north", "b": "north", "c": "south", "d": "south", "roamer": "north"}
    rows = [
        Example(f"{g}{n}", g, LABELS[n], fold=ord(g[0]) % 2, site=site) for g, site in places.items() for n in range(3)
    ]
    rows[-1] = replace(rows[-1], site="south")
    trained = {
        f.test[0].site: {row.group_id for row in f.train}
        for f in folds_of(Tones(rows, [], split="all"))
        if f.rung == "site"
    }
    assert trained == {"north": {"c", "d"}, "south": {"a", "b"}}


def test_an_extra_split_is_answered_from_all_folds_and_never_trained_on(sample_releases):
    folds = folds_of(task_of(sample_releases["ungulate"], test_split="all"))
    pigs = {row.id for row in open_release(sample_releases["ungulate"]).rows("pig_family_heldout")}
    assert all(pigs.isdisjoint(row.id for row in fold.train) for fold in folds)
    (own,) = (fold for fold in folds if fold.rung == "group" and fold.test[0].id in pigs)
    assert {row.id for row in own.test} == pigs and {row.fold for row in own.train} == {0, 1, 2, 3, 4}


@pytest.mark.parametrize("release", ["catmeows", "format 1"])
def test_a_cap_on_the_rows_does_not_shrink_what_is_learnt_from(sample_releases, release):
    folder = sample_releases.get(release, ROOT / "tests/fixtures/format_1/release")
    whole, capped = (folds_of(task_of(folder, test_split="all", max_examples_per_task=cap)) for cap in (-1, 3))
    trained = {(fold.rung, row.id): [known.id for known in fold.train] for fold in whole for row in fold.test}
    assert all([known.id for known in fold.train] == trained[fold.rung, row.id] for fold in capped for row in fold.test)
    assert sum(len(fold.test) for fold in capped if fold.rung == "group") == 3


def test_validation_is_fold_1_which_leaves_the_training_rows(sample_releases):
    task, usual = (task_of(sample_releases["catmeows"], test_split=split) for split in ("validation", "test"))
    raw = task.release.rows("train_raw")
    assert {row.id for row in task.examples()} == {row.id for row in raw if row.values["fold_id"] == 1}
    assert {row.id for row in task.training_examples()} == {
        row.id for row in usual.training_examples() if row.fold != 1
    }
    with pytest.raises(OpenFarmError, match=r"no folds.*Build it again"):
        task_of(ROOT / "tests/fixtures/format_1/release", test_split="validation")


def test_a_site_is_not_shown_to_a_model(sample_releases):
    for name in ("soundwel", "ungulate"):
        task = task_of(sample_releases[name])
        for row in task.examples():
            assert row.site and row.site not in chat_task(task).prompt_text(row)
        assert task.contract.site not in task.inputs(row).fields
