import re
import runpy
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dagster as dg
import pytest
import yaml
from filelock import FileLock

from pipelines.core.recipe import Recipe
from pipelines.leakage.gates import GATES
from pipelines.orchestration.graph import BUILD
from pipelines.sources import SOURCES
from tests.pipelines.building import append, build, edit, goat_dataset, refused
from tests.pipelines.orchestration.ui import Ui
from tests.support import NOWHERE, ROOT, run_module, wait_for


def definitions():
    return runpy.run_module("pipelines.definitions")["defs"]


def test_materializing_everything_shows_the_curator_what_was_made_and_publishes_nothing(ui, workspace, monkeypatch):
    goat_dataset(workspace)
    result = ui.materialize(*BUILD, "scores", "published")
    assert [event.asset_key.path[1] for event in result.get_asset_materialization_events()] == [*BUILD, "scores"]
    assert "| calm | 16 |" in ui.page("records")["classes"]
    assert "data:image/jpeg" in ui.page("media")["sample_spectrogram"]
    assert "| test_raw | 8 | 1 | 4 | 4 |" in ui.page("splits")["splits"]
    assert (ui.page("release")["pinned"], ui.page("release")["changed_side"]) == (True, "Nothing")
    assert {check.check_name: check.passed for check in result.get_asset_check_evaluations()} == dict.fromkeys(
        GATES, True
    )

    scores = ui.page("scores")
    table = {record.data["model"]: record.data["balanced_accuracy"] for record in scores["table"].records}
    assert table["constant"].startswith("50.0%") and {"conditions", "background"} < table.keys()
    assert table["baseline/features"] in scores["printed"] and "chance is 50.0%" in scores["score"]
    assert f"{scores['balanced_accuracy']:.1%}" in scores["score"]
    assert [record.data["held_out"] for record in scores["ladder"].records] == ["rows", "animal", "group"]
    assert Path(scores["report"]).is_relative_to(workspace / "home")
    assert '"include_tabular_data": false' in Path(scores["report"]).with_name("run.json").read_text("utf-8")

    monkeypatch.setattr(subprocess, "run", None)  # the same release is not scored twice
    ui.materialize("scores")
    assert ui.page("scores") == scores
    ui.materialize("splits", splits={"test_share": 0.5})
    assert ui.having("STALE") == ["release", "scores"]


def test_a_stage_s_warnings_are_on_its_page(ui, workspace):
    shutil.copy(workspace / "clips/g0_0.wav", workspace / "clips/unused.wav")
    ui.materialize(splits={"test_share": 0.05})
    assert any("unused.wav" in str(text) for text in ui.page("source").values())
    for stage in ("splits", "release"):
        assert any("of the rows, not 5%" in str(text) for text in ui.page(stage).values())


def test_extend_looks_in_the_workspace_that_is_set(ui, workspace):
    other = {"workspace": {"home_folder": str(workspace / "other"), "lock_file": str(workspace / "other.lock")}}
    ui.materialize(resources=other, splits={"test_share": 0.5})
    sides = ui.page("splits")["groups"]
    ui.materialize("splits", "release", resources=other, splits={"extend": "goat_calls"})
    assert ui.page("splits")["groups"] == sides and not (workspace / "home").exists()
    assert "goat_calls/media is missing from" in ui.refusal("splits")


def test_extend_in_the_toml_file_holds_for_every_build(toml):
    first = build(toml, "--set", "test_share=0.5")
    edit(toml, "[columns]", 'extend = "goat_calls"\n[columns]')
    assert build(toml).manifest.sides == first.manifest.sides
    with Ui("goat_calls") as ui:
        ui.materialize()
        assert ui.page("splits")["extends"].startswith("goat_calls@")
        assert ui.page("release")["changed_side"] == "Nothing"
    edit(toml, 'extend = "goat_calls"', "")
    assert build(toml).manifest.sides != first.manifest.sides


def test_a_recipe_is_refused_in_the_command_line_s_words(ui, toml):
    message = refused(toml, "--set", "test_share=25", status=2).removeprefix("error: ").strip()
    assert message in ui.refusal(splits={"test_share": 25})


def test_another_source_s_files_are_not_taken(real_data, monkeypatch):
    monkeypatch.setenv("OPENFARM_SOURCE_DIR", str(real_data("catmeows")))
    with Ui("soundwel") as ui:
        assert "no files of soundwel" in ui.refusal("source") and "source" in ui.having("MISSING")


def test_without_zenodo_the_message_gives_the_page_the_setting_and_the_sample():
    with Ui("catmeows") as ui:
        message = ui.refusal("source", resources={"repositories": {"zenodo_url": NOWHERE}})
    assert f"/records/{SOURCES['catmeows'].origin.id}" in message and " --" not in message
    assert "`source_dir` (Launchpad: resources.repositories)" in message
    assert "`sample: true` (Launchpad: ops.catmeows__source)" in message


def test_a_file_that_cannot_be_loaded_takes_no_other_dataset_out_of_the_ui(toml, workspace):
    append(workspace / "broken.toml", 'nme = "x"')
    for twin in ("twin_a.toml", "twin_b.toml"):
        edit(shutil.copy(toml, workspace / twin), "goat_calls", "twin")
    edit(shutil.copy(toml, workspace / "word.toml"), "goat_calls", "config")  # a word that Dagster reserves
    defs = definitions()
    specs = defs.resolve_all_asset_specs()
    assert {spec.group_name for spec in specs} == {*SOURCES, "goat_calls", "config", "not_loaded"}
    errors = [spec.description for spec in specs if spec.group_name == "not_loaded"]
    assert sorted("Did you mean" in error for error in errors) == [False, False, True]
    assert sum("both named twin" in error for error in errors) == 2
    for name in ("catmeows", "goat_calls", "config"):
        keys = defs.resolve_job_def(f"build_{name}").asset_layer.executable_asset_keys
        assert keys == {dg.AssetKey([name, stage]) for stage in (*BUILD, "scores")}


def test_a_wrong_folder_of_datasets_leaves_the_built_in_ones(workspace, monkeypatch):
    monkeypatch.setenv("OPENFARM_DATASETS", str(workspace / "nowhere"))
    assert {spec.group_name for spec in definitions().resolve_all_asset_specs()} == {*SOURCES, "not_loaded"}


def test_the_page_on_dagster_has_a_valid_configuration_and_every_key():
    page, defs = (ROOT / "docs/dagster.md").read_text("utf-8"), definitions()
    building, publishing = map(yaml.safe_load, re.findall(r"^```yaml\n(.*?)^```", page, re.MULTILINE | re.DOTALL))
    dg.validate_run_config(defs.resolve_job_def("build_catmeows"), building)
    resolved = dg.validate_run_config(defs.resolve_implicit_global_asset_job_def(), publishing)
    keys = {key for name, op in resolved["ops"].items() if "catmeows" in name for key in op.get("config") or ()}
    assert all(f"`{key}`" in page for key in keys - Recipe.model_fields.keys())
    assert "dry_run" in keys

    for wrong in ({"excerpt_strategy": "middle"}, {"spectrogram_width": "wide"}, {"test_share": 0.3}):
        with pytest.raises(dg.DagsterInvalidConfigError):
            dg.validate_run_config(
                defs.resolve_job_def("build_catmeows"), {"ops": {"catmeows__media": {"config": wrong}}}
            )


def test_every_label_is_scored(ui, toml, workspace):
    edit(toml, 'label = "valence"', 'label = ["valence", "age"]')
    edit(toml, 'prompt = ["age"]', "")
    ui.reload()
    ui.materialize(*BUILD, "scores")
    page = ui.page("scores")
    assert (page["task"], page["task 2 task"]) == ("goat_calls", "goat_calls_age")
    assert "chance is 50.0%" in page["score"] and "chance is 33.3%" in page["task 2 score"]


def test_a_sample_s_score_is_not_plotted_and_its_run_is_tagged():
    with Ui("dog_pain") as ui:
        result = ui.materialize(*BUILD, "scores", source={"sample": True})
        assert not [value for value in ui.page("scores").values() if isinstance(value, int | float)]
        assert ui.instance.get_run_by_id(result.run_id).tags["data"] == "synthetic"


@pytest.mark.slow
def test_the_runs_of_one_dataset_take_turns(shared_ui):
    with ThreadPoolExecutor() as threads:
        with FileLock(Path(shared_ui.instance.storage_directory(), "goat_calls.guard")):
            waiting = threads.submit(run_module, "pipelines", "build", "goat_calls", "--workers", 1)
            (run,) = wait_for(shared_ui.instance.get_runs)
            wait_for(lambda: waiting.done() or "waiting for" in str(shared_ui.instance.all_logs(run.run_id)))
            assert not shared_ui.having("FRESH")
        assert waiting.result().returncode == 0 and shared_ui.having("FRESH") == list(BUILD)
