import re
import socket
from contextlib import suppress

import pytest
from playwright.sync_api import expect

from data_contracts.releases.lock import read_pins
from pipelines.leakage.gates import GATES
from pipelines.orchestration.graph import BUILD
from pipelines.sources import SOURCES
from tests.browser import CHROMIUM, open_page
from tests.pipelines.building import cli, goat_dataset
from tests.support import ROOT, free_port, started, wait_for

TEXT_RIGHT_EDGE = """element => {
    const range = document.createRange();
    range.selectNodeContents(element);
    return range.getBoundingClientRect().right;
}"""


def is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")
@pytest.mark.slow
def test_the_manual_s_steps_build_catmeows_alone_and_show_its_scores(real_data, real_catmeows, workspace, monkeypatch):
    goat_dataset(workspace / "datasets")
    (workspace / "dagster.yaml").write_text("telemetry: {enabled: false}\n", encoding="utf-8")
    monkeypatch.setenv("DAGSTER_HOME", str(workspace))
    monkeypatch.setenv("OPENFARM_DATASETS", str(workspace / "datasets"))
    monkeypatch.setenv("OPENFARM_SOURCE_DIR", str(real_data("catmeows")))
    steps = "".join(re.findall(r"^\d\. .*", (ROOT / "docs/dagster.md").read_text("utf-8"), re.MULTILINE))
    jobs, job, materialize, catalog, scores = re.findall(r"\*\*(.+?)\*\*", steps)
    port = free_port()
    site = f"http://127.0.0.1:{port}"
    with (
        (workspace / "log").open("wb") as log,
        started("dagster", "dev", "--host", "127.0.0.1", "--port", port, cwd=ROOT, output=log),
        open_page() as page,
    ):

        def ask(query):
            return page.request.post(f"{site}/graphql", data={"query": query}).json()["data"]

        def ended_runs():
            page.wait_for_timeout(1000)
            runs = ask("{runsOrError {... on Runs {results {status endTime}}}}")["runsOrError"]["results"]
            return [run["status"] for run in runs if run["endTime"]]

        wait_for(lambda: is_listening(port))
        page.set_default_timeout(120_000)
        page.set_viewport_size({"width": 1280, "height": 900})
        page.goto(site)
        page.get_by_role("button", name="Skip").click()  # the invitation to join the community
        page.get_by_role("link", name=jobs).first.click()
        page.get_by_role("link", name=job).click()
        page.get_by_role("button", name=materialize).click()
        assert wait_for(ended_runs) == ["SUCCESS"]
        page.get_by_role("link", name=catalog).first.click()
        page.get_by_role("link", name=scores).click()
        expect(page.get_by_text("balanced accuracy; chance is 33.3%")).to_be_visible(timeout=60_000)
        for cell in ("baseline/features", "conditions", "background", "animal"):
            expect(page.get_by_role("cell", name=cell, exact=True)).to_be_visible()
        expect(page.get_by_text("report.html").last).to_be_visible()
        # No line of a sentence reaches beyond the table's visible part.
        edge = page.get_by_role("button", name="Plots").bounding_box()
        for words in ("balanced accuracy; chance is", "permutation", "quietest parts", "each owner"):
            right = page.get_by_text(words).evaluate(TEXT_RIGHT_EDGE)
            assert 0 < right <= edge["x"] + edge["width"], words

        nodes = ask("{assetNodes {groupName assetKey {path} staleStatus}}")["assetNodes"]
        assert {node["groupName"] for node in nodes} == {*SOURCES, "goat_calls"}
        made = {
            tuple(node["assetKey"]["path"]): node["staleStatus"] for node in nodes if node["staleStatus"] != "MISSING"
        }
        assert made == {("catmeows", stage): "FRESH" for stage in (*BUILD, "scores")}

        page.goto(f"{site}/assets/catmeows/release?view=checks")
        expect(page.get_by_text("Succeeded", exact=True)).to_have_count(len(GATES), timeout=60_000)
        page.goto(f"{site}/assets/catmeows/media")
        page.get_by_text("[Show Markdown]").click()
        expect(page.get_by_alt_text("spectrogram")).to_have_js_property("naturalWidth", 512, timeout=30_000)
    assert cli("verify", "catmeows").status == 0
    assert read_pins(workspace / "openfarm.lock")["catmeows"].release == real_catmeows.name  # the command line's
