import logging
import time

import pytest

from data_contracts.errors import OpenFarmError
from pipelines.stages.media.executors import open_executor
from tests.support import free_port, started

pytest.importorskip("distributed")
LOCAL = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@pytest.mark.timeout(120)
def test_lost_workers_and_a_lost_scheduler_end_the_wait_with_a_message(monkeypatch, capfd, caplog):
    monkeypatch.setattr(logging.getLogger("distributed.client"), "handlers", [caplog.handler])
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    with (
        started("distributed.cli.dask_scheduler", *LOCAL, "--port", port) as scheduler,
        started("distributed.cli.dask_worker", address, *LOCAL, "--nthreads", 1, "--no-nanny") as worker,
    ):
        monkeypatch.setattr("pipelines.stages.media.cluster._CONNECT_SECONDS", 60)
        with open_executor(dask_address=address) as pool:
            assert pool.submit(abs, -1).result() == 1
            with pytest.raises(ValueError, match="invalid literal"):
                pool.submit(int, "x").result()
            capfd.readouterr()
            monkeypatch.setattr("pipelines.stages.media.cluster.WAIT_SECONDS", 2)
            waiting = pool.submit(time.sleep, 100)
            worker.kill()
            with pytest.raises(OpenFarmError, match=f"no workers. Start some with `dask worker {address}`"):
                waiting.result()
        assert "no workers. Waiting 2 s" in capfd.readouterr().err

        monkeypatch.setattr("pipelines.stages.media.cluster.WAIT_SECONDS", 60)
        with open_executor(dask_address=address) as pool:
            waiting = pool.submit(abs, -1)
            scheduler.kill()
            with pytest.raises(OpenFarmError, match=f"scheduler at {address} was lost"):
                waiting.result()
            with pytest.raises(OpenFarmError, match="was lost"):
                pool.submit(abs, -1).result()
    assert "Traceback" not in capfd.readouterr().err + caplog.text
