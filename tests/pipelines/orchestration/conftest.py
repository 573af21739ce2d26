import pytest

from tests.pipelines.building import goat_dataset
from tests.pipelines.orchestration.ui import Ui


@pytest.fixture
def toml(workspace, monkeypatch):
    monkeypatch.setenv("OPENFARM_DATASETS", str(workspace))
    return goat_dataset(workspace, goats=8, calls=2)


@pytest.fixture
def ui(toml):
    """With the goats loaded, and a record that the command line does not share."""
    with Ui("goat_calls") as opened:
        yield opened


@pytest.fixture
def shared_ui(toml, workspace, monkeypatch):
    """With the DAGSTER_HOME that the command line has too."""
    (workspace / "dagster").mkdir()
    (workspace / "dagster/dagster.yaml").write_text("telemetry:\n  enabled: false\n", encoding="utf-8")
    monkeypatch.setenv("DAGSTER_HOME", str(workspace / "dagster"))
    with Ui("goat_calls", shared=True) as opened:
        yield opened
