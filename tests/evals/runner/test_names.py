"""What a run is called, and that nothing in it or made of it tells where the user keeps their files."""

import shutil

import numpy as np
import pandas
import pytest

from data_contracts import open_release
from evals.compare.cli import main as compare
from evals.report.cli import main as report
from evals.runs.results import RunSettings


@pytest.mark.parametrize(
    ("model", "title"),
    [
        ("probe/resnet-50", "resnet-50"),
        (f"probe/a/b@{'0' * 40}", "probe/a/b"),
        ("probe/a/b@v2", "probe/a/b@v2"),
        ("a/b", "a/b"),
    ],
)
def test_a_runs_default_name(model, title):
    assert RunSettings(environment="any", env_args={}, model=model).title == title


def test_nothing_shared_holds_a_full_path_and_the_run_resumes_from_elsewhere(
    sample_releases, run, workspace, monkeypatch, capsys
):
    private = workspace / "private-folder"
    release = shutil.copytree(sample_releases["catmeows"], private / "meows")
    rows = pandas.concat([open_release(release).to_pandas(split) for split in ("train_raw", "test_raw")])
    np.savez(private / "vectors.npz", ids=rows["id"].tolist(), embeddings=rows[["duration_sec", "rms_energy"]])
    first = run(release, "--embeddings", private / "vectors.npz", "-n", 5, "--name", "two numbers")
    assert "two numbers  " in first.out and first.summary["settings"]["embeddings"] == "vectors.npz"

    monkeypatch.chdir(private)
    monkeypatch.setenv("OPENFARM_HOME", str(private / "another home"))
    moved = shutil.move(first.folder, workspace / "shared")
    resumed = run("--resume", moved, "-n", 7)
    assert resumed.status == 0 and len(resumed.results) == 7 and "two numbers  " in resumed.out
    rescored = run("--rescore", moved, "-o", moved.with_name("again"))
    for suffix in ("html", "md", "csv", "svg"):
        assert report([str(moved), str(rescored.folder), "-o", str(moved / f"both.{suffix}")]) == 0
    assert "without the data" not in capsys.readouterr().err
    assert compare([str(moved), str(rescored.folder), "--json"]) == 0
    texts = [path.read_text("utf-8") for folder in (moved, rescored.folder) for path in folder.iterdir()]
    assert not [
        text for text in (*texts, capsys.readouterr().out) if "private-folder" in text or str(workspace) in text
    ]
