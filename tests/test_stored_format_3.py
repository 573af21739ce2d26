"""A run of format 3 still opens whole. It is of the synthetic release of format 2, and is never made anew or edited."""

import json
import shutil

import pandas
import pytest

from data_contracts import open_release
from evals.predict.cli import main as predict
from evals.runner.saved_runs import load_runs
from tests.support import ROOT


@pytest.fixture
def stored(workspace):
    return shutil.copytree(ROOT / "tests/fixtures/format_3/run", workspace / "run")


def test_without_its_data_the_run_keeps_its_aucs_and_tests(stored):
    then = json.loads((stored / "summary.json").read_bytes())["tasks"]["catmeows_context"]
    now = load_runs([stored])[0].summary.model_dump(mode="json")["tasks"]["catmeows_context"]
    assert now["figures"] == pytest.approx(then["figures"]) and then["figures"]["auc"]
    assert now["baselines"]["all_controls"]["figures"] == pytest.approx(then["baselines"]["all_controls"]["figures"])
    assert now["permutation"] == then["permutation"] and then["permutation"]["refitted"]


def test_its_model_gives_the_probabilities_that_it_gave(stored, workspace):
    for row in open_release(ROOT / "tests/fixtures/format_2/release").rows("test_raw"):
        (workspace / f"{row.id}.wav").write_bytes(row.media("audio"))
    then = pandas.read_csv(ROOT / "tests/fixtures/format_3/labels.csv")
    assert predict([str(stored), *then["file"], "-o", "labels.csv"]) == 0
    pandas.testing.assert_frame_equal(pandas.read_csv("labels.csv"), then, atol=1e-4)
