"""A measurement from its table to a report and to new predictions, with every kind of model. The table is synthetic."""

import csv
import json
import re

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_absolute_error, r2_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import evals
from data_contracts.errors import OpenFarmError
from data_contracts.releases.release import open_folder
from evals.compare.cli import main as compare
from evals.models.probe import _values
from evals.models.ridge import Training, fit_ridge
from evals.predict.cli import main as predict
from evals.report.cli import main as report
from tests.pipelines.building import card, refused, values
from tests.servers.chat import text_of
from tests.support import build_into

DATASET = "openfarm-dataset"


def write_herd(folder, name, seed=0, shown=("heat",), top=""):
    """Cortisol follows heat and the farm. It is 0 in the first row, and negative in some."""
    random, lines = np.random.default_rng(seed), ["cow,farm,heat,twice,cortisol"]
    for row in range(160):
        farm, heat = row // 40, round(random.normal(), 4)
        cortisol = round(2 * heat + farm + random.normal(0, 0.5), 3) if row else 0
        lines.append(f"{name}{row // 4},farm{farm},{heat},{2 * cortisol},{cortisol}")
    folder.mkdir(exist_ok=True)
    (folder / f"{name}.csv").write_text("\n".join(lines), "utf-8")
    columns = (
        f'label = "cortisol"\nmeasurement = "cortisol"\ngroups = "cow"\nsite = "farm"\nprompt = {json.dumps(shown)}'
    )
    (toml := folder / f"{name}.toml").write_text(
        f'name = "{name}"\ntable = "{name}.csv"\n{top}\n[columns]\n{columns}', "utf-8"
    )
    return toml


@pytest.fixture(scope="module")
def herd(tmp_path_factory):
    folder = tmp_path_factory.mktemp("herd")
    return build_into(folder / "built", write_herd(folder, "herd"))["herd"]


def rows_of(release):
    return [row for split in ("train_raw", "test_raw") for row in open_folder(release).rows(split)]


def assert_scored_as_numbers(results, task):
    true, given = (np.array([result[key] for result in results], float) for key in ("target", "prediction"))
    assert task["figures"]["r2"] == pytest.approx(r2_score(true, given)) and task["figures"]["r2"] > 0.5
    assert task["figures"]["mean_absolute_error"] == pytest.approx(mean_absolute_error(true, given))
    assert all(task["intervals"][name] for name in ("r2", "mean_absolute_error", "spearman"))
    assert (task["headline"], task["accuracy"], task["per_class"]) == ("r2", None, None)


def test_a_release_keeps_every_value_and_spreads_each_quartile(herd):
    release = open_folder(herd)
    task = release.contract.main_task
    assert release.manifest.format_version == 3 and "tabular-regression" in card(release)
    assert len(rows_of(herd)) == 160 and 0 in [row.values["cortisol"] for row in rows_of(herd)]
    assert values(release, "test", "cortisol") == values(release, "test_raw", "cortisol")
    ranges = [task.label_of(row.values) for row in release.rows("test")]
    assert all(7 <= ranges.count(name) <= 9 for name in task.labels)


def test_a_field_that_gives_the_measurement_away_stops_the_build(workspace):
    assert "twice alone predicts leaky" in refused(write_herd(workspace, "leaky", shown=["twice"]))


def test_the_baseline_is_scored_reported_and_used(herd, run, workspace, page):
    done = run(DATASET, "-m", "baseline/features", "--split", "all", dataset_id=herd)
    task = done.summary["tasks"]["herd"]
    assert_scored_as_numbers(done.results, task)
    fold = {row.id: row.values["fold_id"] for row in rows_of(herd)}
    true, folds = np.array([(r["target_value"], fold[r["id"]]) for r in done.results]).T
    assert task["chance"] == pytest.approx(r2_score(true, [true[folds != own].mean() for own in folds]))
    assert task["ladder"]["site"] < task["ladder"]["group"] == task["figures"]["r2"] and len(task["per_site"]) == 4
    assert [
        bool(re.search(said, text))
        for said, text in zip(
            ("R² 0.[67]", "is above chance", "adds something", "each of the 4 farms"), task["findings"], strict=True
        )
    ] == [True] * 4
    assert done.summary["macro_accuracy"] is None and not done.summary["macro_accuracy_of_baselines"]

    for output in ("page.html", "paper.md", "scores.csv", "figure.svg"):
        assert report([str(done.folder), "-o", output, *["--by", "farm"] * ("svg" not in output)]) == 0
    paper = (workspace / "paper.md").read_text("utf-8")
    assert "The label was the column cortisol." in paper and "TF-IDF" not in paper
    assert "ridge regression" in paper and not re.search("accuracy|logistic|class", paper)
    page.goto((workspace / "page.html").as_uri())
    assert page.locator(".scatter figure").count() == 4 and page.locator(".scatter circle").count() == 2 * 160

    (workspace / "new.csv").write_text("heat\n-2\n2\n40\nNA\n", "utf-8")
    assert predict([str(done.folder), "new.csv", "-o", "out.csv"]) == 0
    lines = list(csv.DictReader((workspace / "out.csv").read_text("utf-8").splitlines()))
    assert list(lines[0]) == ["file", "start_s", "end_s", "prediction", "unfamiliar"]
    assert [float(line["prediction"]) for line in lines[:2]] == pytest.approx([-2.5, 5.5], abs=0.5)
    assert [line["unfamiliar"] for line in lines] == ["false", "false", "true", "true"]


def test_embeddings_and_predictions_come_from_files(herd, run, workspace, capsys):
    rows = rows_of(herd)
    heat = np.array([row.values["heat"] for row in rows])
    np.savez("vectors.npz", ids=[row.id for row in rows], embeddings=np.column_stack([heat, heat**2]))
    probe = run(DATASET, "--embeddings", "vectors.npz", dataset_id=herd)
    assert_scored_as_numbers(probe.results, probe.summary["tasks"]["herd"])

    lines = [f"{row.id};{2 * value + 1.5:.2f}".replace(".", ",") for row, value in zip(rows, heat, strict=True)]
    (workspace / "given.csv").write_text("\n".join(["id;prediction", *lines]), "utf-8")
    given = run(DATASET, "--predictions", "given.csv", dataset_id=herd)
    assert_scored_as_numbers(given.results, given.summary["tasks"]["herd"])
    assert compare([str(probe.folder), str(given.folder)]) == 0 and "in R²" in capsys.readouterr().out

    (workspace / "given.csv").write_text(f"id,prediction\n{rows[0].id},high\n", "utf-8")
    assert "'high', in " in run(DATASET, "--predictions", "given.csv", dataset_id=herd).err


def test_the_probe_is_scikit_learns_ridge():
    random = np.random.default_rng(0)
    train, test, true = random.normal(size=(30, 5)), random.normal(size=(4, 5)), random.normal(9, 1, 30)
    theirs = make_pipeline(StandardScaler(), Ridge(0.1 * 30 * 5)).fit(train, true).predict(test)
    fit = fit_ridge(train, Training(np.arange(30), true[:, None], np.zeros(30, int)), 0.1)
    assert _values(fit, test, np.arange(4))[0] == pytest.approx(theirs)


def test_an_object_is_fitted_on_numbers_and_must_answer_with_them(herd, workspace):
    model = make_pipeline(FunctionTransformer(lambda rows: [[row.fields["heat"]] for row in rows]), Ridge())
    summary = evals.evaluate(herd, model, output="object")
    results = map(json.loads, (workspace / "object/results.jsonl").read_text("utf-8").splitlines())
    assert_scored_as_numbers(list(results), summary["tasks"]["herd"])

    class Lost:
        def predict(self, inputs):
            return np.full(len(inputs), np.nan)

    with pytest.raises(OpenFarmError, match="answers 'nan', but herd takes one number"):
        evals.evaluate(herd, Lost(), output="lost")


@pytest.mark.parametrize("constrained", [False, True])
def test_a_chat_model_answers_with_a_number(herd, run, chat, constrained):
    def reply(body):
        answer = round(2 * float(re.search(r"heat: (\S+)", text_of(body))[1]) + 1.5, 2)
        return json.dumps({"answer": answer}) if constrained else f"<answer>{answer}</answer>"

    chat.reply = reply
    done = run(DATASET, "-m", "fake", *["--constrain"] * constrained, dataset_id=herd)
    assert_scored_as_numbers(done.results, done.summary["tasks"]["herd"])
    assert "one number" in text_of(chat.bodies[-1]) and "Allowed answers" not in text_of(chat.bodies[-1])
    spread = np.std([row.values["cortisol"] for row in rows_of(herd)])
    first = done.results[0]
    assert first["reward"] == pytest.approx(np.exp(-abs(float(first["prediction"]) - first["target_value"]) / spread))


@pytest.mark.parametrize("answers", [["1", "2.5", "3 ng/ml", "1,234"], ["high"]])
def test_replies_without_a_number_are_left_out_and_the_reader_is_told(herd, run, chat, answers):
    chat.reply = lambda body: f"<answer>{answers[len(chat.requests) % len(answers)]}</answer>"
    done = run(DATASET, "-m", "fake", "-c", 1, dataset_id=herd)
    task, share = done.summary["tasks"]["herd"], 0.5 if len(answers) > 1 else 1
    assert (
        done.status == 0
        and task["shares"]["invalid"] == share
        and f"{share:.1%} of the replies hold no number" in done.out
    )
    assert (task["figures"]["r2"] is None) == (share == 1)
    assert share == 1 or "leaving out the 50% of its replies" in task["findings"][0]


def test_another_dataset_can_be_learnt_from(herd, run, workspace):
    other = build_into(workspace / "built", write_herd(workspace, "other", seed=1))["other"]
    done = run(DATASET, "-m", "baseline/features", "--train-on", other, "--split", "all", dataset_id=herd)
    task = done.summary["tasks"]["herd"]
    assert_scored_as_numbers(done.results, task)
    assert float(np.mean([row.values["cortisol"] for row in rows_of(other)])) == pytest.approx(
        float(
            next(
                iter(
                    json.loads((done.folder / "baselines.json").read_bytes())["tasks"]["herd"]["training_mean"].values()
                )
            )
        )
    )
    assert (
        "is a measurement"
        in run(
            DATASET, "-m", "baseline/features", "--train-on", other, "--label-map", '{"a": "b"}', dataset_id=herd
        ).err
    )


def test_a_test_side_chosen_by_site_has_an_interval_over_its_animals(run, workspace):
    release = build_into(workspace / "built", write_herd(workspace, "away", top='test_groups = ["farm0"]'))["away"]
    done = run(DATASET, "-m", "baseline/features", dataset_id=release)
    task = done.summary["tasks"]["away"]
    assert (task["groups"], task["test_sites"]) == (10, ["farm0"]) and task["intervals"]["r2"]
    assert "site" not in task["baselines"] and task["findings"][-1].startswith(
        "The scored rows are from the farm farm0"
    )
    assert "--split all" not in done.out + done.err + (done.folder / "report.html").read_text("utf-8")
