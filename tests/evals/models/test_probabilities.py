"""Probabilities from baselines, probes, objects and files, and the tests that each kind of model gets."""

import json

import numpy as np
import pandas
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import evals
from data_contracts import open_release
from evals.compare.comparison import compare_runs
from evals.scores.intervals import CROSS_VALIDATION_FACTOR

ALL = {"test_split": "all"}
LABELS = ["brushing", "isolation_unfamiliar_environment", "waiting_for_food"]


@pytest.fixture
def meows(sample_releases):
    return sample_releases["catmeows"]


def task_of(summary):
    return summary["tasks"]["catmeows_context"]


def reference_auc(results):
    table = pandas.DataFrame([result["scores"] for result in results])
    return roc_auc_score([result["target"] for result in results], table[LABELS], multi_class="ovr")


@pytest.fixture
def table(meows):
    """Each row with probabilities that lean to its label."""
    rows = pandas.concat([open_release(meows).to_pandas(split) for split in ("train_raw", "test_raw")])
    weights = np.random.default_rng(0).random((len(rows), 3)) + 0.5 * pandas.get_dummies(rows["context"])[LABELS]
    scores = weights.div(weights.sum(axis=1), axis=0).round(3)
    return pandas.concat([rows["id"], scores.idxmax(axis=1).rename("prediction"), scores.add_prefix("p_")], axis=1)


def test_a_baseline_and_a_probe_give_probabilities_whose_largest_is_the_answer(meows, run, table):
    np.savez("vectors.npz", ids=table["id"].tolist(), embeddings=table.filter(like="p_"))
    for model in (["-m", "baseline/features"], ["--embeddings", "vectors.npz"]):
        done = run(meows, *model, "--split", "all", "--no-fields")
        task = task_of(done.summary)
        assert all(max(r["scores"], key=r["scores"].get) == r["prediction"] for r in done.results)
        assert [sum(r["scores"].values()) for r in done.results] == pytest.approx([1] * len(done.results))
        assert task["figures"]["auc"] == pytest.approx(reference_auc(done.results)) and task["permutation"]["refitted"]
        assert task["baselines"]["all_controls"]["figures"]["auc"] and done.summary["format_version"] == 3
        assert all(finding in done.out for finding in task["findings"]) and "reward" not in done.out
    assert task["permutation"]["p_value"] == 0.001 and np.mean([max(r["scores"].values()) for r in done.results]) > 0.5
    assert run(meows, *model, **ALL).summary == done.summary


def test_a_file_on_all_counts_as_cross_validated_and_on_the_test_side_is_permuted(meows, run, table):
    table.to_csv("mine.csv", index=False)
    on_all, on_test = (run(meows, "--predictions", "mine.csv", "--split", split) for split in ("all", "test_raw"))
    assert task_of(on_all.summary)["is_cross_validated"] and task_of(on_all.summary)["permutation"] is None
    assert "no permutation test, because a file of predictions" in on_all.out
    assert (
        not task_of(on_test.summary)["is_cross_validated"] and not task_of(on_test.summary)["permutation"]["refitted"]
    )

    table.assign(prediction=table["prediction"].to_numpy()[::-1]).iloc[:, :2].to_csv("labels.csv", index=False)
    labels = run(meows, "--predictions", "labels.csv", **ALL)
    assert labels.results[0]["scores"] is None and "auc" not in task_of(labels.summary)["figures"]

    def width():
        low, high = compare_runs(on_all.folder, labels.folder).tasks["catmeows_context"].metrics["accuracy"].interval
        return high - low

    widened = width()
    for folder in (on_all.folder, labels.folder):
        plan = json.loads((folder / "run.json").read_bytes())
        (folder / "run.json").write_text(json.dumps(plan | {"model": {"kind": "chat"}}), encoding="utf-8")
    assert widened / width() == pytest.approx(CROSS_VALIDATION_FACTOR)


def test_a_file_gives_the_same_auc_however_it_was_saved(meows, run, table):
    table.to_csv("plain.csv", index=False)
    other = table.iloc[:, ::-1].assign(p_value=0.5).rename(columns={"p_waiting_for_food": "P Waiting for food"})
    other.to_csv("other.csv", index=False, sep=";", decimal=",")
    plain, saved = (run(meows, "--predictions", name, **ALL) for name in ("plain.csv", "other.csv"))
    assert plain.results == saved.results
    truth = [result["target"] for result in plain.results]
    areas = [roc_auc_score(np.equal(truth, label), [r["scores"][label] for r in plain.results]) for label in LABELS]
    assert task_of(plain.summary)["figures"]["auc"] == pytest.approx(np.mean(areas))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda table: table.drop(columns="p_brushing"), "none in p_brushing"),
        (lambda table: table.assign(p_brushing=100 * table["p_brushing"]), "line 2 has p_brushing = "),
        (lambda table: table.assign(p_brushing=["nan", *table["p_brushing"][1:]]), "line 2 has p_brushing = 'nan'"),
        (lambda table: table.assign(p_brushing=[*table["p_brushing"][:-1], ""]), "p_brushing = ''"),
        (lambda table: table.assign(P_BRUSHING=0), "two columns for the probability of brushing"),
    ],
)
def test_columns_that_are_no_probabilities_are_named(meows, run, table, change, words):
    change(table).to_csv("mine.csv", index=False)
    done = run(meows, "--predictions", "mine.csv", **ALL)
    assert done.status == 1 and words in done.err and not done.folder.exists()


def test_columns_under_the_wrong_labels_get_a_warning(meows, run, table):
    table.columns = [*table.columns[:2], *np.roll(table.columns[2:], 1)]
    table.to_csv("mine.csv", index=False)
    assert (
        "Check that each p_ column is named for the right label" in run(meows, "--predictions", "mine.csv", **ALL).out
    )


def test_a_controls_own_answers_add_nothing_to_the_controls(real_catmeows, run):
    kept = json.loads((run(real_catmeows, "-m", "baseline/majority", **ALL).folder / "baselines.json").read_bytes())
    labels, scores = (kept[key]["catmeows_context"]["conditions"] for key in ("tasks", "scores"))
    table = pandas.DataFrame.from_dict(scores, "index", columns=[f"p_{label}" for label in LABELS])
    table.assign(prediction=pandas.Series(labels)).to_csv("site.csv", index_label="id")
    task = task_of(run(real_catmeows, "--predictions", "site.csv", "-m", "background", **ALL).summary)
    assert task["beyond_controls"] is None and "vary only with what the controls measure" in task["findings"][2]
    assert "background" in task["baselines"]


def spectrum(inputs):
    return [[np.log(band.mean()) for band in np.array_split(np.abs(np.fft.rfft(given.sound)), 8)] for given in inputs]


class Unnamed:
    """Has no `classes_`, and may put its columns in another order than that of the sorted labels."""

    def __init__(self, columns):
        self.columns = columns

    def fit(self, inputs, labels):
        self.fitted = LogisticRegression().fit(spectrum(inputs), labels)

    def predict(self, inputs):
        return self.fitted.predict(spectrum(inputs))

    def predict_proba(self, inputs):
        return self.fitted.predict_proba(spectrum(inputs))[:, self.columns]


def test_an_objects_probabilities_are_used_only_where_their_columns_are_known(meows):
    named = task_of(evals.evaluate(meows, make_pipeline(FunctionTransformer(spectrum), LogisticRegression())))
    assert task_of(evals.evaluate(meows, Unnamed([0, 1, 2])))["figures"] == named["figures"] and named["figures"]["auc"]
    for columns, words in (([1, 2, 0], "so set classes_"), (1, "a column for each of 3 classes")):
        task = task_of(evals.evaluate(meows, Unnamed(columns)))
        assert (task["figures"], task["accuracy"]) == ({}, named["accuracy"]) and words in task["warnings"][0]
    on_all = task_of(evals.evaluate(meows, Unnamed([0, 1, 2]), ALL))
    assert on_all["permutation"] is None and "your own model would have to be fitted again" in on_all["findings"][1]


@pytest.mark.parametrize(
    ("flags", "arguments", "words"),
    [
        (["--split", "all"], {"test_split": "test"}, '--split conflicts with "test_split": "test"'),
        (["--no-fields"], {"include_tabular_data": True}, '--no-fields conflicts with "include_tabular_data": true'),
    ],
)
def test_a_short_form_that_conflicts_with_the_arguments_is_wrong_usage(meows, run, flags, arguments, words):
    done = run(meows, "-m", "baseline/majority", *flags, **arguments)
    assert done.status == 2 and words in done.err
    assert "leave --split out" in run("simpleqa", "--split", "all").err
