"""`make run` where Zenodo is out of reach, and the synthetic sample that it then uses."""

import json

import pytest

from data_contracts.support import settings
from evals import evaluate
from scripts import first_run


def test_only_the_call_tells_the_label_in_the_catmeows_sample(sample_releases):
    arguments = {"test_split": "all", "include_tabular_data": False}
    (task,) = evaluate(sample_releases["catmeows"], "baseline/features", arguments)["tasks"].values()
    assert task["intervals"]["balanced_accuracy"][0] > task["chance"] and not task["shortcuts"]
    for control in ("conditions", "background", "all_controls"):
        assert task["baselines"][control]["intervals"]["balanced_accuracy"][0] < task["chance"], control


@pytest.mark.slow
def test_the_first_run_ends_with_the_findings(capfd):
    assert first_run.main() == 0
    printed = capfd.readouterr().out
    (summary,) = settings.home().glob("runs/*/summary.json")
    (task,) = json.loads(summary.read_bytes())["tasks"].values()
    assert printed.endswith("\n\n".join(["Findings, on SYNTHETIC data:", *task["findings"]]) + "\n")
    assert printed.count(task["findings"][0]) == 1 and str(summary.with_name("report.html")) in printed
