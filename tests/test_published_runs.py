"""Scores on a published release, and on the earlier ones, through the real client and a loopback Hub."""

import json
import shutil

import pytest

from data_contracts import settings
from data_contracts.earlier import EARLIER_RELEASES
from data_contracts.release import open_folder
from evals.run import main as evaluate
from pipelines.cli import main as pipelines
from tests.earlier_stand_ins import earlier_files
from tests.edited_releases import drop_a_row, edited
from tests.support import NOWHERE, run_module

REPO = "lab/cats"


def flags(output, **arguments):
    arguments = {"task": "catmeows_context", "test_split": "test_raw", **arguments}
    return ["openfarm-bioacustics", "-m", "baseline/features", "-a", json.dumps(arguments), "-o", str(output)]


def outcome(output):
    """The data that a run read, and all that it found."""
    (task,) = json.loads((output / "summary.json").read_bytes())["tasks"].values()
    return task.pop("dataset"), (task, sorted((output / "results.jsonl").read_bytes().splitlines()))


@pytest.fixture
def cats(request):
    """The real release where its clips are at hand, and else the sample."""
    try:
        return request.getfixturevalue("real_catmeows")
    except pytest.skip.Exception:
        return request.getfixturevalue("sample_releases")["catmeows"]


def test_the_lock_file_alone_reproduces_the_local_scores_after_a_later_release(hub, cats, workspace):
    assert evaluate(flags(workspace / "local", dataset_name=str(cats))) == 0
    _, local_scores = outcome(workspace / "local")

    assert pipelines(["publish", str(cats), "--repo", REPO, "--allow", "synthetic"]) == 0
    first = hub.repos[REPO].head
    stranger = workspace / "stranger"
    stranger.mkdir()
    shutil.copyfile(settings.lock_path(sample=open_folder(cats).synthetic), stranger / "openfarm.lock")
    later = edited(cats, workspace / "later", drop_a_row)
    assert pipelines(["publish", str(later), "--repo", REPO, "--allow", "synthetic"]) == 0

    env = hub.env(stranger / "huggingface") | {"OPENFARM_HOME": "", "OPENFARM_LOCK": ""}
    for name, changes in [("online", {}), ("offline", {"HF_ENDPOINT": NOWHERE})]:
        done = run_module("evals.run", *flags(stranger / name), cwd=stranger, **env | changes)
        assert done.returncode == 0, done.stderr
        dataset, scores = outcome(stranger / name)
        assert (dataset["id"], dataset["revision"], scores) == (REPO, first, local_scores)
        assert first in done.stderr

    assert evaluate(flags(workspace / "head", dataset_name=REPO)) == 0
    dataset, (task, _) = outcome(workspace / "head")
    assert (dataset["revision"], task["rows"]) == (hub.repos[REPO].head, local_scores[0]["rows"] - 1)


@pytest.mark.parametrize(
    ("name", "environment", "arguments"),
    [
        ("catmeows", "openfarm-bioacustics", {"task": "catmeows_context"}),
        ("soundwel", "openfarm-bioacustics", {"task": "soundwel_valence"}),
        ("laying_hen", "openfarm-bioacustics", {"task": "laying_hen_stress_context"}),
        ("ungulate", "openfarm-bioacustics", {"task": "ungulate_valence"}),
        ("dog_pain", "openfarm-dog-pain-triage", {}),
        ("horse_grimace", "openfarm-horse-grimace", {}),
    ],
)
def test_with_no_lock_file_a_run_reads_the_earlier_release_and_warns(
    hub, sample_releases, workspace, capsys, name, environment, arguments
):
    earlier = EARLIER_RELEASES[name]
    hub.commit(earlier.repo, earlier_files(sample_releases[name]), as_commit=earlier.commit)
    assert evaluate([environment, "-m", "baseline/majority", "-a", json.dumps(arguments), "-o", "run"]) == 0
    dataset, (task, _) = outcome(workspace / "run")
    assert (dataset["id"], dataset["revision"]) == (earlier.repo, earlier.commit)
    assert task["scored"] == len(open_folder(sample_releases[name]).rows("test"))
    assert earlier.leaks in capsys.readouterr().err
