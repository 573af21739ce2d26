"""What format 2 stored still opens whole. The fixtures are synthetic, and are never made anew or edited."""

import json
import shutil
from collections import Counter

import pytest

from data_contracts import open_release
from data_contracts.support import settings
from evals.compare.comparison import compare_runs
from evals.report.cli import main as report
from evals.run import main as evaluate
from evals.runner.saved_runs import load_runs
from evals.runs.folder import read_results
from tests.pipelines.building import cli
from tests.servers.chat import ChatServer
from tests.support import ROOT

RELEASE_ID = "ab0474617458ef8add95063009a3b705a691b7d995faacb37811521618a151cf"


@pytest.fixture(autouse=True)
def stored(workspace):
    shutil.copytree(ROOT / "tests/fixtures/format_2", workspace, dirs_exist_ok=True)
    shutil.copytree(workspace / "release", settings.release_folder(settings.home(), "catmeows", RELEASE_ID))
    shutil.move(workspace / "sample.lock", settings.home())


def test_the_release_verifies_and_keeps_its_folds():
    assert cli("verify", "catmeows", "--sample").status == 0
    release = open_release("catmeows", sample=True)
    assert release.release_id == RELEASE_ID
    assert Counter(release.to_pandas("test_raw")["fold_id"]) == {0: 8}
    training = release.to_pandas("train_raw")
    assert len(training) == 25 and set(training["fold_id"]) == {1, 2}


def test_the_run_keeps_its_scores_controls_and_ladder(workspace):
    (run,) = load_runs([workspace / "run"])
    then = json.loads((workspace / "run/summary.json").read_bytes())["tasks"]["catmeows_context"]
    now = run.summary.model_dump(mode="json")["tasks"]["catmeows_context"]
    assert run.tasks and list(then["ladder"]) == ["rows", "animal", "group"]
    for key in ("scored", "balanced_accuracy", "group_balanced_accuracy", "chance", "ladder"):
        assert now[key] == pytest.approx(then[key])
    for name, scores in then["baselines"].items():
        assert now["baselines"][name]["balanced_accuracy"] == pytest.approx(scores["balanced_accuracy"])
    assert report(["run", "-o", "report.html"]) == 0


def test_the_run_gains_corrected_intervals_and_all_controls_and_still_compares(workspace):
    (run,) = load_runs([workspace / "run"])
    task = run.summary.tasks["catmeows_context"]
    stored = json.loads((workspace / "run/summary.json").read_bytes())["tasks"]["catmeows_context"]["intervals"]
    (low, high), (then_low, then_high) = task.intervals["group_balanced_accuracy"], stored["group_balanced_accuracy"]
    assert low < then_low < then_high < high and "all_controls" in task.baselines
    assert task.permutation is None and "of an earlier format" in task.findings[1]
    assert evaluate(["catmeows", "--sample", "-m", "baseline/majority", "--split", "all", "-o", "new"]) == 0
    assert compare_runs(workspace / "run", workspace / "new").tasks["catmeows_context"].rows == task.rows


@pytest.mark.parametrize("folder", ["partial_run", "chat_run"])
def test_a_run_of_four_rows_resumes_and_keeps_them(folder, workspace):
    earlier = read_results(workspace / folder)
    with ChatServer("<answer>brushing</answer>") as chat:
        assert evaluate(["--resume", folder, "-n", "6", "-b", chat.base_url]) == 0
    results = read_results(workspace / folder)
    assert (len(earlier), len(results)) == (4, 6) and all(result in results for result in earlier)
