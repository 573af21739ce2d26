import pytest

from data_contracts.errors import OpenFarmError


@pytest.fixture
def data_at_hand(monkeypatch):
    """The tasks that a report finds when it asks for a run's data. With none, the dataset is gone."""
    tasks = []

    def reload_tasks(_plan):
        if not tasks:
            raise OpenFarmError("The release is gone.")
        return tasks

    monkeypatch.setattr("evals.runner.saved_runs.reload_tasks", reload_tasks)
    return tasks
