import socket
from contextlib import suppress

import pytest
from playwright.sync_api import expect

from pipelines.leakage.gates import GATES
from pipelines.sources import SOURCES
from tests.browser import CHROMIUM, open_page
from tests.pipelines.building import cli, goat_dataset
from tests.support import ROOT, free_port, started, wait_for


def is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")
def test_dagster_dev_materializes_a_chain_with_green_checks(workspace, monkeypatch):
    goat_dataset(workspace / "datasets")
    (workspace / "dagster.yaml").write_text("telemetry:\n  enabled: false\n", encoding="utf-8")
    monkeypatch.setenv("DAGSTER_HOME", str(workspace))
    monkeypatch.setenv("OPENFARM_DATASETS", str(workspace / "datasets"))
    port = free_port()
    site = f"http://127.0.0.1:{port}"
    with (
        (workspace / "log").open("wb") as log,
        started("dagster", "dev", "--host", "127.0.0.1", "--port", port, cwd=ROOT, output=log),
        open_page() as page,
    ):
        wait_for(lambda: is_listening(port))
        page.set_default_timeout(120_000)
        groups = page.request.post(f"{site}/graphql", data={"query": "{assetNodes {groupName}}"}).json()
        assert {node["groupName"] for node in groups["data"]["assetNodes"]} == {*SOURCES, "goat_calls"}

        page.goto(f"{site}/locations/openfarm-bench/asset-groups/goat_calls")
        page.get_by_role("button", name="Skip").click()  # the invitation to join the community
        page.get_by_role("button", name="Materialize all").click()
        wait_for((workspace / "openfarm.lock").exists)
        page.goto(f"{site}/assets/goat_calls/release?view=checks")
        expect(page.get_by_text("Succeeded", exact=True)).to_have_count(len(GATES), timeout=60_000)
        page.goto(f"{site}/assets/goat_calls/media")
        page.get_by_text("[Show Markdown]").click()
        expect(page.get_by_alt_text("spectrogram")).to_have_js_property("naturalWidth", 512, timeout=30_000)
    assert cli("verify", "goat_calls").status == 0
