"""An asset is Unsynced if building again would change it, and only then."""

import shutil

from pipelines.orchestration.graph import BUILD
from pipelines.sources.samples import dog_pain
from pipelines.sources.samples.synthesis import call, wav
from tests.pipelines.building import append, build, cli, edit
from tests.pipelines.orchestration.ui import Ui
from tests.support import run_module

LAB = {"hub": {"namespace": "lab"}}


def test_materializing_again_with_the_same_settings_leaves_all_in_sync(ui, workspace):
    ui.materialize()
    shutil.rmtree(workspace / "home/cache")  # so that the work is really done again
    for stage in ("media", "splits", "source"):
        ui.materialize(stage)
        assert ui.having("FRESH") == list(BUILD)


def test_the_same_files_in_another_place_are_no_change(ui, toml, workspace):
    moved = shutil.copytree(workspace, workspace.with_name(f"{workspace.name}-moved"))
    ui.materialize()
    ui.names = [str(moved / toml.name)]
    ui.reload()
    ui.materialize("source", "records", "media")
    assert ui.having("FRESH") == list(BUILD)


def test_all_that_follows_a_changed_split_is_unsynced_and_cannot_be_built_on(ui, hub):
    ui.materialize(*BUILD, "published", resources=LAB)
    ui.materialize("splits", splits={"test_share": 0.5})
    assert ui.having("STALE") == ["release", "published"]
    assert "goat_calls/release is Unsynced: goat_calls/splits has changed" in ui.refusal("published")
    ui.materialize("splits")
    assert ui.having("STALE") == []


def test_all_that_follows_a_switch_to_the_sample_is_unsynced_and_says_synthetic_first(workspace, hub):
    (workspace / "files").mkdir()
    dog_pain.write(workspace / "files", 0.3)
    with Ui("dog_pain") as ui:
        ui.materialize(
            *BUILD,
            "published",
            source={"allow_unverified": True},
            published={"allow": ["unverified"]},
            resources=LAB | {"repositories": {"source_dir": "files"}},
        )
        assert ui.page("release")["data"] == "UNVERIFIED"
        ui.materialize("source", source={"sample": True})
        assert ui.having("STALE") == [*BUILD[1:], "published"]
        assert "dog_pain/splits is Unsynced: dog_pain/source has changed" in ui.refusal("release")

        ui.materialize(*BUILD[1:], "published", published={"allow": ["synthetic"], "repo": "lab/sample"})
        assert all(next(iter(ui.page(stage).values())).startswith("SYNTHETIC") for stage in (*BUILD, "published"))


def test_an_edited_toml_file_unsyncs_the_stages_that_it_bears_on(ui, toml):
    ui.materialize()
    edit(toml, "[columns]", "# a remark\n[columns]")
    ui.reload()
    assert ui.having("STALE") == []
    edit(toml, "[columns]", "test_share = 0.5\n[columns]")
    ui.reload()
    assert ui.having("STALE") == ["splits", "release"]
    assert "goat_calls/splits is Unsynced: its code or the dataset's TOML file" in ui.refusal("release")


def test_a_changed_table_is_named_as_stale_until_the_source_is_materialized(ui, workspace):
    ui.materialize()
    edit(workspace / "calls.csv", "1.5", "4.5", 1)
    assert "goat_calls/source is stale" in ui.refusal(*BUILD[1:])
    ui.materialize("source")
    assert ui.having("STALE") == list(BUILD[1:])

    (workspace / "clips/new.wav").write_bytes(wav(call("new", 0.6, 8000, 400), 8000))
    append(workspace / "calls.csv", "new.wav,calm,G0,Hof Süd 0,2")
    assert "goat_calls/source is stale" in ui.refusal(*BUILD[1:])
    ui.materialize()
    assert ui.page("records")["dagster/row_count"] == 17 and ui.having("STALE") == []

    edit(workspace / "calls.csv", "upset", "angry")
    ui.materialize("splits", splits={"test_share": 0.5})
    assert "upset" in ui.page("splits")["splits"]


def test_a_build_on_the_command_line_shows_and_has_the_ui_s_release_id(shared_ui, toml, workspace):
    ui = shared_ui
    # In another process, where sets have another order.
    assert run_module("pipelines", "build", toml, "--workers", 1).returncode == 0
    assert ui.having("FRESH") == list(BUILD)
    built = ui.page("release")["release"]
    ui.materialize("release")  # from the command line's files
    shutil.rmtree(workspace / "home/cache")
    ui.materialize(*BUILD[:-1])
    assert ui.having("FRESH") == list(BUILD) and ui.page("release")["release"] == built
    assert {run.job_name for run in ui.instance.get_runs()} >= {"build_goat_calls"}


def test_what_clean_removes_shows_as_missing(shared_ui, toml, monkeypatch):
    ui = shared_ui
    ui.materialize()
    assert cli("clean", "--yes").status == 0
    assert ui.having("MISSING") == [*BUILD[:-1], "scores", "published"]  # the release is pinned, and stays
    assert "goat_calls/splits is missing" in ui.refusal("release")

    with monkeypatch.context() as unseen:
        unseen.delenv("DAGSTER_HOME")
        build(toml, "--set", "test_share=0.5")
    assert cli("clean", "--yes").status == 0
    assert "release" in ui.having("MISSING")
