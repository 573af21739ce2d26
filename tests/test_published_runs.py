"""Scores on a published release, and on the earlier ones, through the real client and a loopback Hub."""

import json
import shutil
import zipfile

import pytest

from data_contracts.releases.earlier import EARLIER_RELEASES
from data_contracts.releases.release import open_folder
from data_contracts.support import settings
from evals.run import main as evaluate
from pipelines.cli import main as pipelines
from tests.earlier_samples import earlier_files
from tests.edited_releases import drop_a_row, edited
from tests.pipelines.building import append, build, goat_dataset, values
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


@pytest.mark.slow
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


def test_a_run_made_before_publishing_is_resumed_where_only_the_published_copy_is(hub, workspace):
    build(goat_dataset(workspace))
    assert evaluate(["goat_calls", "-m", "baseline/features", "-o", "run"]) == 0
    assert pipelines(["publish", "goat_calls", "--repo", REPO]) == 0
    shutil.rmtree(settings.home())
    assert evaluate(["--resume", "run", "-r", "2"]) == 0
    _, (task, _) = outcome(workspace / "run")
    assert task["scored"] == 2 * task["rows"]


@pytest.mark.slow
def test_real_catmeows_described_by_a_table_alone_builds_publishes_and_evaluates(hub, real_data, workspace):
    with zipfile.ZipFile(real_data("catmeows/dataset.zip")) as archive:
        archive.extractall(workspace / "clips")
    names = sorted(path.name for path in workspace.glob("clips/**/*.wav"))
    rows = (",".join([name, *name.split("_")[:5]]) for name in names)
    append(workspace / "meows.csv", "file,context,cat,breed,sex,owner", *rows)
    append(workspace / "meows.toml", 'name = "meows"', 'table = "meows.csv"', 'media = "clips"', "[columns]")
    append(workspace / "meows.toml", 'file = "file"', 'label = "context"', 'groups = ["cat", "owner"]')

    release = build("meows.toml", "--workers", 2)
    assert len(release.rows("train_raw")) + len(release.rows("test_raw")) == 440
    for column in ("cat", "owner"):
        assert not set(values(release, "train_raw", column)) & set(values(release, "test_raw", column))

    assert pipelines(["publish", "meows", "--namespace", "lab"]) == 0
    shutil.rmtree(settings.home())
    assert evaluate(["meows", "-m", "baseline/features", "-o", "run"]) == 0
    dataset, (task, _) = outcome(workspace / "run")
    assert (dataset["id"], dataset["revision"]) == ("lab/openfarm-meows", hub.repos["lab/openfarm-meows"].head)
    assert task["scored"] == release.manifest.splits["test"].rows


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
