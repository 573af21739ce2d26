"""The TOML files in examples/ build as they are. The real files come from a folder, so nothing is requested."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler

import evals
from data_contracts.releases.release import open_folder
from pipelines.intake.config import read_config
from pipelines.sources.user_dataset import user_source
from pipelines.stages.records import parse_source
from pipelines.stages.source import read_source_dir
from tests.pipelines.building import build, card, cli, values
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
    (task,) = evals.evaluate("pigweb_context", "baseline/features", {"test_split": "all"}, "run")["tasks"].values()
    rows = pd.read_csv(real_data("pigweb/PigWeb-behavior.csv"))
    fields = rows[[field.name for field in release.contract.shown_columns(release.contract.main_task)]]
    features = make_union(make_pipeline(SimpleImputer(), StandardScaler()), MissingIndicator(error_on_new=False))
    model = make_pipeline(features, LogisticRegression())
    answers = cross_val_predict(model, fields, rows["context"], groups=rows["institute"], cv=LeaveOneGroupOut())
    assert task["ladder"]["site"] == pytest.approx(balanced_accuracy_score(rows["context"], answers))


def test_pigwebs_cortisol(real_data):
    release = build(ROOT / "examples/pigweb_cortisol.toml", "--source-dir", real_data("pigweb"))
    cortisol = column(release, "cort_ngmL")
    assert (len(cortisol), round(min(cortisol), 3), round(max(cortisol), 1)) == (480, 0.146, 38.1)
    assert release.contract.main_task.is_measurement and release.manifest.source.verified
    (task,) = evals.evaluate("pigweb_cortisol", "baseline/features", {"test_split": "all"}, "run")["tasks"].values()
    # scikit-learn's ridge, on four folds of its own, gives 0.15, 3.3 and -1.1, and the institutes' means 0.24.
    assert task["figures"]["r2"] == pytest.approx(0.15, abs=0.04)
    assert task["figures"]["mean_absolute_error"] == pytest.approx(3.3, abs=0.1)
    assert task["ladder"]["site"] == pytest.approx(-1.1, abs=0.3)
    assert task["baselines"]["site"]["figures"]["r2"] == pytest.approx(0.24, abs=0.04)
    assert "explains more of the variance than the model" in task["findings"][2]
    assert "fails at a new institute" in task["findings"][3]


def test_catmeows_individuals_up_to_the_records(real_data):
    source = user_source(ROOT / "examples/catmeows_individuals.toml")
    records = parse_source(source, read_source_dir(source, real_data("catmeows"), allow_unverified=False)).records
    assert (len(records), len({record.groups for record in records})) == (440 - 20 - 5 - 14, 48)
    assert records[0].values == {"cat": "ANI01", "cat_session": "ANI01/1", "context": "B"}


@pytest.mark.slow
def test_catmeows_individuals(real_data):
    done = cli(
        "build",
        "--workers",
        1,
        ROOT / "examples/catmeows_individuals.toml",
        "--source-dir",
        real_data("catmeows"),
        "--json",
    )
    release = open_folder(Path(json.loads(done.out)["catmeows_individuals"]["path"]))
    (train_cats, test_cats), (train, test) = (
        [set(values(release, split, name)) for split in ("train_raw", "test_raw")] for name in ("cat", "cat_session")
    )
    assert train_cats == test_cats and len(test_cats) == 18 and train.isdisjoint(test)
    assert len(column(release, "cat")) == 440 - 20 - 5 - 14 and "ANI01/3" in train | test
    assert "No cat_session is on both sides" in card(release)
    assert "animal" not in done.err + card(release).partition("\n# ")[2]


@pytest.mark.parametrize("name", ["PigWeb-behavior.csv", "PigWeb-physiology.csv", "PigWeb-data.xlsx"])
def test_init_guesses_pigwebs_columns(real_data, name):
    shutil.copy(real_data(f"pigweb/{name}"), name)
    assert cli("init", name).status == 0
    draft = Path(name).with_suffix(".toml")
    config = read_config(draft)
    assert config.columns.group_names == ["pig_id_unique", "pig_group_unique"] and config.columns.site == "institute"
    has_cortisol = "physiology" in (config.sheet or name)
    assert config.columns.label == ("context", *config.columns.measurement)
    assert config.columns.measurement == ("cort_ngmL",) * has_cortisol
    if config.sheet:
        assert f'sheet = "{"behavior" if has_cortisol else "physiology"}", on =' in draft.read_text("utf-8")
