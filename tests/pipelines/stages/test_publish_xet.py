"""Users have Xet on. `hf_xet` reads its settings once, so each command is a process."""

import pytest

from data_contracts.releases.lock import read_pins
from data_contracts.support import settings
from data_contracts.support.files import sha256
from tests.servers.loopback import Response
from tests.servers.xet_hub import XetHub
from tests.support import run_module

pytest.importorskip("hf_xet")


@pytest.fixture
def xet(sample_releases, workspace):
    shards = [path.read_bytes() for path in sample_releases["dog_pain"].rglob("*.parquet")]
    with XetHub(workspace / "xet", {sha256(data): data for data in shards}) as server:
        yield server


@pytest.fixture
def publish(xet, sample_releases, workspace):
    command = ["publish", sample_releases["dog_pain"], "--repo", "lab/dogs", "--allow", "synthetic"]
    impatient = {"HF_XET_CLIENT_RETRY_MAX_ATTEMPTS": 1, "HF_XET_CLIENT_RETRY_BASE_DELAY": "1ms"}
    return lambda: run_module("pipelines", *command, **xet.env(workspace / "publisher"), **impatient)


def test_a_release_goes_up_and_comes_down_through_xet(xet, publish, workspace):
    done = publish()
    assert done.returncode == 0, done.stderr
    assert read_pins(settings.lock_path(sample=True))["dog_pain"].commit == xet.repos["lab/dogs"].head
    done = run_module("pipelines", "verify", "lab/dogs", **xet.env(workspace / "reader"))
    assert done.returncode == 0, done.stderr
    paths = " ".join(request.path for request in xet.requests)
    assert "xet-write-token" in paths
    assert "xet-read-token" in paths
    assert "/storage/" not in paths


@pytest.mark.parametrize("fault", ["no write token", "storage is down"])
def test_a_xet_failure_is_explained_and_pins_nothing(xet, publish, fault):
    if fault == "storage is down":
        xet.storage_url = xet.url
        xet.intercept = lambda request: request.path.startswith(("/v1/", "/v2/")) and Response(status=503)
    else:
        xet.intercept = lambda request: "xet-write-token" in request.path and Response(status=403)
    done = publish()
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    assert "\x1b" not in done.stderr
    assert ("HF_HUB_DISABLE_XET" if fault == "storage is down" else "denies access") in done.stderr
    assert read_pins(settings.lock_path(sample=True)) == {}
    assert len(xet.repos["lab/dogs"].commits) == 1
