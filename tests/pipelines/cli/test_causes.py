"""Refusals and warnings that must name the true cause."""

import subprocess
import sys

import pandas
import pytest

import evals
from tests.pipelines.building import build, cli, edit, goat_dataset, refused


def test_test_groups_that_lack_a_class_are_named_as_the_cause(workspace):
    toml = goat_dataset(workspace, top='test_groups = ["Hof Süd 0"]')
    edit(workspace / "calls.csv", "upset,G0,", "calm,G0,")
    edit(workspace / "calls.csv", "upset,G1,", "calm,G1,")
    message = refused(toml)
    assert "test_groups of goat_calls names no group that has 'upset'" in message and "Add rows" not in message


def test_fewer_folds_than_were_asked_for_are_warned_of(workspace):
    toml = goat_dataset(workspace)
    assert "There are 4 folds, not 20" in cli("build", toml, "--workers", 1, "--set", "folds=20").err
    assert "folds, not" not in cli("build", toml, "--workers", 1, "--set", "folds=4").err


def test_a_class_that_two_groups_have_is_warned_of_beside_the_score(workspace):
    toml = goat_dataset(workspace)
    for farm in (0, 2):
        edit(workspace / "calls.csv", f"_0.wav,calm,G{farm},", f"_0.wav,ill,G{farm},")
    summary = evals.evaluate(build(toml).location, "baseline/majority", {"test_split": "all"})
    (warning,) = [text for text in summary["tasks"]["goat_calls"]["warnings"] if "rests on" in text]
    assert "ill on 2 " in warning and "calm" not in warning


@pytest.mark.slow
def test_a_script_without_the_main_guard_is_told_of_it(workspace):
    script = f"from pipelines.cli import main\nmain(['build', {str(goat_dataset(workspace))!r}, '--workers', '2'])"
    (workspace / "script.py").write_text(script, encoding="utf-8")
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, encoding="utf-8")
    assert 'If a script of yours started the build, put that call under `if __name__ == "__main__":`' in done.stderr


def test_another_workbook_is_not_blamed_for_the_missing_one(workspace):
    pandas.DataFrame({f"column {n}": [1] for n in range(29)}).to_excel("pigs.xlsx", engine="xlsxwriter")
    message = refused("dog_pain", "--source-dir", workspace)
    assert message.index("Dog pain database.xlsx") < message.index("pigs.xlsx") and "column 7" not in message
    assert "zenodo.org/records/15303646" in message and "--sample" in message
