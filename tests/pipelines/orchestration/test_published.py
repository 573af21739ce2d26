"""`published` and `publish` choose the repository and refuse alike, and the UI shows what either did."""

import re

import dagster as dg
import pytest

from data_contracts.releases.lock import read_pins
from pipelines.orchestration.assets import dataset_assets
from pipelines.orchestration.graph import BUILD
from pipelines.orchestration.resources import default_resources
from pipelines.sources.user_dataset import user_source
from tests.pipelines.building import cli, edit
from tests.pipelines.orchestration.ui import Ui


def without_scores(toml):
    return [asset for asset in dataset_assets(user_source(toml)) if asset.key.path[1] != "scores"]


def test_the_published_asset_publishes_once_a_namespace_is_configured(toml, workspace, hub, monkeypatch):
    monkeypatch.setenv("OPENFARM_HF_NAMESPACE", "lab")
    assert dg.materialize(without_scores(toml), resources=default_resources(workers=1)).success
    pin = read_pins(workspace / "openfarm.lock")["goat_calls"]
    assert (pin.repo, pin.commit) == ("lab/openfarm-goat-calls", hub.repos[pin.repo].head)
    assert hub.repos[pin.repo].private


def test_the_published_asset_holds_back_free_text_until_it_is_reviewed(toml, workspace, hub, monkeypatch):
    monkeypatch.setenv("OPENFARM_HF_NAMESPACE", "lab")
    edit(workspace / "calls.csv", "1.5", "ask Ms Smith at the farm")

    def materialize(**config):
        run_config = {"ops": {"goat_calls__published": {"config": {"public": True, **config}}}}
        dg.materialize(without_scores(toml), resources=default_resources(workers=1), run_config=run_config)

    with pytest.raises(dg.Failure, match="may name people: age"):
        materialize()
    materialize(free_text_reviewed=True, dry_run=True)
    assert not hub.repos
    materialize(free_text_reviewed=True)
    assert not hub.repos["lab/openfarm-goat-calls"].private


def test_the_pinned_repository_is_chosen_and_both_ways_in_refuse_alike(ui, hub, monkeypatch):
    def refusal(*flags, **config):
        on_command_line = cli("publish", ui.page("release")["folder"], *flags)
        assert on_command_line.status
        message = on_command_line.err.rpartition("error: ")[2].removeprefix("goat_calls: ").strip()
        in_ui = ui.refusal("published", published=config)
        assert all(words in in_ui for words in re.split(r"`--.*`|--allow \S+\w|--\w+", message)) and " --" not in in_ui
        return message

    ui.materialize()
    assert "Say where goat_calls goes" in refusal()
    assert cli("publish", "goat_calls", "--repo", "lab/my-choice").status == 0
    assert "cannot be a tag" in refusal("--tag", "a b", tag="a b")

    ui.materialize("splits", "release", splits={"test_share": 0.5})
    page = ui.page("release")
    assert page["pinned"] is False and "Hof Süd" in page["changed_side"]
    assert "`update_lock: true` (Launchpad: ops.goat_calls__release)" in page["warning_2"]
    assert "between training and test since lab/my-choice" in refusal()
    monkeypatch.setenv("OPENFARM_HF_NAMESPACE", "lab")
    assert "between training and test since lab/my-choice" in refusal()
    ui.materialize("published", published={"allow": ["moved-groups"]})
    assert list(hub.repos) == ["lab/my-choice"] and ui.page("published")["commit"] == hub.repos["lab/my-choice"].head


def test_a_publish_on_the_command_line_shows_as_current_only_for_the_latest_release(shared_ui, hub):
    ui = shared_ui
    ui.materialize()
    first = ui.page("release")["folder"]
    assert cli("publish", first, "--repo", "lab/goats", "--dry-run").status == 0
    assert "published" in ui.having("MISSING")
    assert cli("publish", first, "--repo", "lab/goats").status == 0
    assert "published" in ui.having("FRESH") and ui.page("published")["commit"] == hub.repos["lab/goats"].head
    ui.materialize("splits", "release", splits={"test_share": 0.5})
    assert cli("publish", first).status == 0
    assert ui.having("STALE") == ["published"]


def test_a_skipped_published_does_not_fail_with_another_dataset(toml, hub):
    with Ui("goat_calls", "catmeows") as ui:
        assert not ui.launch(*BUILD, "published", "catmeows/source").success
        assert ui.shows_as_failed("catmeows/source") and not ui.shows_as_failed("published")
        assert "published" in ui.having("MISSING")

        ui.materialize("published", published={"repo": "lab/goats"})
        head = hub.repos["lab/goats"].head
        assert not ui.launch("splits", "release", "published", "catmeows/source", splits={"test_share": 0.5}).success
        assert not ui.shows_as_failed("published") and ui.having("STALE") == ["published"]
        assert ui.page("published")["commit"] == head == hub.repos["lab/goats"].head
