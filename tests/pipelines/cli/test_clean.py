import io
import json
import re
import shutil

import pytest

from tests.pipelines.building import append, build, cli, edit, goat_dataset
from tests.support import ROOT, run_module

RUN = ROOT / "tests/fixtures/format_1/run"
RELEASE = json.loads((RUN / "run.json").read_bytes())["tasks"][0]["dataset"]["release"]


@pytest.fixture
def toml(workspace):
    return goat_dataset(workspace)


def test_clean_shows_first_and_keeps_what_is_pinned(toml, workspace):
    old, pinned = build(toml), build(toml, "--set", "test_share=0.5")
    shown = run_module("pipelines", "clean")
    assert old.location in shown.stdout and pinned.location not in shown.stdout and "--yes" in shown.stderr
    assert cli("verify", old.location).status == 0
    assert cli("clean", "--yes").status == 0
    assert not old.fetch("manifest.json").exists() and not (workspace / "home/cache").exists()
    assert cli("verify", "goat_calls").status == 0 and "Nothing to remove" in cli("clean").out


@pytest.mark.parametrize(("typed", "removed"), [("y\n", True), ("\n", False), ("", False)])
def test_clean_in_a_terminal_removes_only_after_a_yes(workspace, monkeypatch, typed, removed):
    (workspace / "home/cache").mkdir(parents=True)
    append(workspace / "home/cache/entry", "cached")
    keyboard = io.StringIO(typed)
    keyboard.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", keyboard)
    assert cli("clean").status == 0
    assert (workspace / "home/cache").exists() != removed


def test_clean_removes_nothing_if_it_cannot_read_the_pins(toml, workspace):
    release = build(toml)
    edit(workspace / "openfarm.lock", "{", "<<<<", 1)
    assert cli("clean", "--yes").status == 1 and release.fetch("manifest.json").exists()


@pytest.fixture
def unpinned(workspace):
    """Stands for the release that RUN was made on."""
    folder = workspace / "home/releases/catmeows" / RELEASE
    folder.mkdir(parents=True)
    append(folder / "manifest.json", "{}")
    return folder


def save_run(workspace, where, *, noted=True):
    folder = shutil.copytree(RUN, workspace / where)
    if noted:
        (workspace / "home/used" / RELEASE).mkdir(parents=True)
        (workspace / "home/used" / RELEASE / "any").write_text(str(folder), encoding="utf-8")
    return folder


@pytest.mark.parametrize(("where", "noted"), [("home/runs/first", False), ("else where/mine", True)])
@pytest.mark.parametrize("undo", [shutil.rmtree, lambda run: edit(run / "run.json", RELEASE, "0" * 64)])
def test_clean_keeps_a_release_while_a_saved_run_needs_it(workspace, unpinned, where, noted, undo):
    run = save_run(workspace, where, noted=noted)
    assert "Nothing to remove" in cli("clean", "--yes").out and unpinned.exists()
    undo(run)
    assert cli("clean", "--yes").status == 0 and not unpinned.exists()


def test_clean_keeps_the_release_of_a_run_that_it_cannot_read(workspace, unpinned):
    edit(save_run(workspace, "mine") / "run.json", "{", "<<<<", 1)
    assert cli("clean", "--yes").status == 0 and unpinned.exists()


def test_clean_keeps_each_release_of_a_run_on_several(workspace, unpinned):
    dataset = {"release": None, "parts": [{"release": "0" * 64}, {"release": RELEASE}]}
    (save_run(workspace, "mine") / "run.json").write_text(json.dumps({"tasks": [{"dataset": dataset}]}), "utf-8")
    assert cli("clean", "--yes").status == 0 and unpinned.exists()


def test_the_run_of_the_scores_asset_goes_with_its_release(workspace, unpinned):
    run = save_run(workspace, f"home/scores/{RELEASE[:16]}/version")
    assert cli("clean", "--yes").status == 0 and not unpinned.exists() and not run.exists()


def test_embeddings_are_listed_under_their_own_name(workspace):
    for name, size in (("embeddings/model/row.npz", 3_000_000), ("ab/entry", 1_000_000)):
        (workspace / "home/cache" / name).parent.mkdir(parents=True)
        (workspace / "home/cache" / name).write_bytes(bytes(size))
    done = cli("clean", "--yes")
    assert re.search(r"cached embeddings.* 3\.0 .*\ncached media +1\.0 ", done.out) and "Freed 4.0 MB" in done.out
    assert not (workspace / "home/cache").exists()
