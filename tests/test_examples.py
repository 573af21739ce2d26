"""The TOML files in examples/ build as they are. The real files come from a folder, so nothing is requested."""

import pytest

from tests.pipelines.building import build, values
from tests.support import ROOT


@pytest.fixture(autouse=True)
def no_requests(monkeypatch):
    monkeypatch.setattr("pipelines.origins.http._get", lambda *_: pytest.fail("an example made a request"))


def column(release, name):
    return values(release, "train_raw", name) + values(release, "test_raw", name)


def test_pigwebs_context(real_data):
    release = build(ROOT / "examples/pigweb_context.toml", "--source-dir", real_data("pigweb"))
    assert sorted(column(release, "context")) == ["negative"] * 128 + ["positive"] * 128
    assert len(set(column(release, "pig_id_unique"))) == 128 and len(set(column(release, "institute"))) == 4
    assert release.manifest.source.verified and list(release.manifest.source.pins) == ["PigWeb-behavior.csv"]


def test_pigwebs_cortisol(real_data):
    release = build(ROOT / "examples/pigweb_cortisol.toml", "--source-dir", real_data("pigweb"))
    cortisol = column(release, "cort_ngmL")
    assert (len(cortisol), round(min(cortisol), 3), round(max(cortisol), 1)) == (480, 0.146, 38.1)
    assert release.contract.main_task.is_measurement and release.manifest.source.verified
