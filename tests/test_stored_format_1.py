"""What format 1 stored still opens whole. The fixtures are synthetic, and are never made anew or edited."""

import json
import shutil
from collections import Counter

import pytest

import data_contracts
from data_contracts.media.audio import decode_audio
from data_contracts.media.images import decode_image
from data_contracts.releases.lock import Pin, editing_pins, read_pins
from data_contracts.support import settings
from evals.compare.cli import main as compare
from evals.report.cli import main as report
from evals.run import main as evaluate
from evals.runner.saved_runs import load_runs
from tests.pipelines.building import cli
from tests.servers.chat import ChatServer
from tests.support import ROOT

RELEASE_ID = "497e48abc09e9cbc1f6c58d60d725c3ddf4362b382061edcaac3425e9c48b06e"


@pytest.fixture(autouse=True)
def stored(workspace):
    shutil.copytree(ROOT / "tests/fixtures/format_1", workspace, dirs_exist_ok=True)
    shutil.copytree(workspace / "release", settings.release_folder(settings.home(), "catmeows", RELEASE_ID))


def test_the_release_verifies_and_gives_every_row():
    assert cli("verify", "release").status == 0
    release = data_contracts.open_release("catmeows")
    assert isinstance(release, data_contracts.Release)
    assert (release.release_id, release.revision, release.synthetic) == (RELEASE_ID, RELEASE_ID, True)
    assert "SYNTHETIC" in release.warnings[0] and RELEASE_ID in release.location
    assert {split: len(release.rows(split)) for split in release.splits} == dict.fromkeys(
        ["train", "train_raw", "test", "test_raw"], 9
    )
    rows = release.rows("test")
    assert Counter(row.group_id for row in rows) == {"OWN02": 3, "OWN05": 3, "OWN06": 3}
    for row in rows:
        assert isinstance(row, data_contracts.Row) and row.id == row.values["id"]
        assert decode_audio(row.media("audio")).seconds == 0.2
        assert decode_image(row.media("spectrogram")).size == (256, 224)
    with pytest.raises(data_contracts.OpenFarmError, match="no split"):
        release.rows("validation")


def test_the_lock_file_keeps_every_pin_through_an_edit(workspace):
    kept = {
        "catmeows": Pin(release=RELEASE_ID),
        "goat_calls": Pin(release="a" * 64, repo="synthetic/goats", commit="b" * 40),
        "simpleqa": Pin(repo="synthetic/questions", commit="c" * 40),
    }
    with editing_pins(workspace / "openfarm.lock") as pins:
        pins["more"] = Pin(release="d" * 64)
    assert read_pins(workspace / "openfarm.lock") == kept | {"more": Pin(release="d" * 64)}


def test_the_run_scores_as_it_did_and_compares_with_a_new_one(workspace):
    (run,) = load_runs([workspace / "run"])
    statuses = Counter(result.status for result in run.results)
    assert run.tasks and statuses == {"ok": 5, "invalid": 1, "truncated": 1, "abstained": 1, "error": 1}
    then = json.loads((workspace / "run/summary.json").read_bytes())["tasks"]["catmeows_context"]
    now = run.summary.model_dump(mode="json")["tasks"]["catmeows_context"]
    for key in ("dataset", "scored", "errors", "confusion"):
        assert now[key] == then[key]
    for key in ("reward", "accuracy", "balanced_accuracy", "macro_f1"):
        assert now[key] == pytest.approx(then[key]) and then[key] > 0
    assert now["baselines"].keys() >= then["baselines"].keys()

    assert evaluate(["catmeows", "-m", "baseline/majority", "-o", "new"]) == 0
    assert compare(["run", "new"]) == report(["run", "new", "-o", "both.html"]) == 0
    assert "No idea." in (workspace / "both.html").read_text("utf-8")


def test_the_unfinished_run_resumes(workspace):
    before = (workspace / "run/results.jsonl").read_bytes().splitlines()
    with ChatServer("<answer>brushing</answer>") as server:
        assert evaluate(["--resume", "run", "-b", server.base_url]) == 0
    after = {
        result["id"]: result for result in map(json.loads, (workspace / "run/results.jsonl").read_bytes().splitlines())
    }
    kept = [result for result in map(json.loads, before) if result["status"] != "error"]
    assert len(after) == 9 and len(kept) == 8 and all(after[result["id"]].items() >= result.items() for result in kept)
    assert json.loads((workspace / "run/run.json").read_bytes())["format_version"] == 3
