"""Training on one dataset and scoring another."""

import shutil

import pandas
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from data_contracts import open_release
from evals.environments import load_tasks
from evals.models.baselines.features import input_features
from evals.report.cli import main as report
from pipelines.sources.samples.synthesis import call, wav
from tests.pipelines.building import append, build, edit, goat_dataset

BASELINE = ("-m", "baseline/features", "--split", "all", "--no-fields")


def features_and_labels(dataset):
    (task,) = load_tasks(
        "openfarm-dataset", {"dataset_id": dataset, "test_split": "all", "include_tabular_data": False}
    )
    rows = sorted(task.examples(), key=lambda row: row.id)
    return pandas.DataFrame([input_features(task, row).numbers for row in rows]), [row.target for row in rows]


@pytest.mark.slow
def test_one_real_lab_trains_and_another_is_scored_as_scikit_learn_would(real_soundwel, run, workspace):
    release = open_release(real_soundwel)
    rows = [row for split in ("train_raw", "test_raw") for row in release.rows(split)]
    for lab, labels in (("ETHZ", {}), ("NMBU", {"Pos": "positive", "Neg": "negative"})):
        (workspace / lab).mkdir()
        lines = ["file,pig,valence"]
        for row in (row for row in rows if row.values["Recording Team"] == lab):
            (workspace / lab / f"{row.id}.wav").write_bytes(row.media("audio"))
            lines.append(f"{row.id}.wav,{row.group_id},{labels.get(row.values['Valence'], row.values['Valence'])}")
        append(workspace / f"{lab}.csv", *lines)
        head = [f'name = "{lab.lower()}"', f'table = "{lab}.csv"', f'media = "{lab}"', 'license = "cc-by-4.0"']
        append(workspace / f"{lab}.toml", *head, "[columns]", 'file = "file"', 'label = "valence"', 'groups = ["pig"]')
        build(f"{lab}.toml")
    refused, label_map = run("nmbu", *BASELINE, "--train-on", "ethz"), '{"Neg": "negative", "Pos": "positive"}'
    assert refused.status == 1 and f"--label-map '{label_map}'" in refused.err

    done = run("nmbu", *BASELINE, "--train-on", "ethz", "--label-map", label_map)
    (train, labels), (test, _) = features_and_labels("ethz"), features_and_labels("nmbu")
    reference = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=2000)).fit(
        train, labels
    )
    assert [result["prediction"][:3].title() for result in done.results] == reference.predict(test).tolist()
    task = done.summary["tasks"]["nmbu"]
    assert (task["is_cross_validated"], task["ladder"], task["permutation"]["refitted"]) == (False, None, False)
    assert task["findings"][0].startswith("Trained on ethz, the model") and "all_controls" in task["baselines"]


@pytest.fixture
def two_herds(workspace):
    """The TOML files of two datasets of other calls, whose goats have the same names."""
    first, second = (goat_dataset(workspace / name) for name in ("first", "second"))
    for path in (workspace / "second/clips").iterdir():
        path.write_bytes(wav(call(f"second {path.name}", 0.6, 8000, 400), 8000))
    edit(second, "goat_calls", "other_goats")
    build(first)
    return first, second


def test_the_controls_learn_from_the_same_rows_and_the_run_resumes_and_reports(two_herds, run, workspace):
    # In the herd that is learnt from, the long calls are the calm ones. In the other herd they are the upset ones.
    for toml, parity in zip(two_herds, (0, 1), strict=True):
        for path in (toml.parent / "clips").iterdir():
            path.write_bytes(
                wav(call(f"{parity} {path.name}", 0.9 if int(path.stem[-1]) % 2 == parity else 0.3, 8000, 400), 8000)
            )
        build(toml)
    done = run("other_goats", *BASELINE, "--train-on", "goat_calls", "-n", 20)
    resumed = run("--resume", done.folder, "-n", -1)
    assert resumed.summary["tasks"]["other_goats"]["baselines"]["conditions"]["balanced_accuracy"] < 0.1
    assert "These names are in both datasets: G0, G1" in done.err and len(resumed.results) == 32
    assert report([str(done.folder), str(run("other_goats", *BASELINE).folder), "-o", "paper.md"]) == 0
    paper = (workspace / "paper.md").read_text("utf-8")
    assert all(
        words in paper
        for words in ("learnt only from the identified rows of goat_calls", "different datasets", "in both")
    )
    assert run("--resume", done.folder, "--train-on", "other_goats").status == 1


def test_a_shared_clip_and_a_visible_difference_of_recipe_are_refused(two_herds, run):
    first, second = two_herds
    build(second, "--set", "spectrogram_width=300")
    assert run("other_goats", *BASELINE, "--train-on", "goat_calls").status == 0
    seen = run("other_goats", *BASELINE, "--train-on", "goat_calls", modality="vision")
    assert seen.status == 1 and "spectrogram_width is 512 against 300" in seen.err
    shutil.copy(first.parent / "clips/g1_1.wav", second.parent / "clips/g5_1.wav")
    build(second)
    leaky = run("other_goats", *BASELINE, "--train-on", "goat_calls")
    assert leaky.status == 1 and "g1_1.wav = " in leaky.err and not leaky.folder.exists()


def test_the_pigs_sample_trains_for_the_ungulates(sample_releases, run):
    done = run(sample_releases["ungulate"], "-m", "baseline/features", "--train-on", sample_releases["soundwel"])
    assert (
        done.status == 0
        and done.summary["synthetic"]
        and "not given the fields that soundwel_valence lacks" in done.err
    )
    assert "site" not in done.summary["tasks"]["ungulate_valence"]["baselines"]


def test_a_table_that_repeats_the_others_records_is_refused(run, workspace):
    for name in ("first", "second"):
        records = [f"{name}{row // 4},{('calm', 'upset')[row % 2]},{row * 37 % 41 / 7:.3f}" for row in range(40)]
        append(workspace / f"{name}.csv", "goat,valence,pulse", *records)
        head = [f'name = "{name}"', f'table = "{name}.csv"', 'license = "cc-by-4.0"', "[columns]"]
        append(workspace / f"{name}.toml", *head, 'label = "valence"', 'groups = ["goat"]', 'prompt = ["pulse"]')
        build(f"{name}.toml")
    done = run("second", "-m", "baseline/features", "--split", "all", "--train-on", "first")
    assert done.status == 1 and "40 of the 40 scored records are also in first" in done.err


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["-m", "chat-model", "--train-on", "OTHER"], "needs a model that is fitted here"),
        (["-m", "baseline/features", "--label-map", "{}"], "renames the labels of --train-on"),
        (["-m", "baseline/features", "--train-on", "SAME"], "use --split all"),
        (["-m", "baseline/features", "--train-on", "OTHER", "--label-map", '{"Good": "Positive"}'], "names 'Good'"),
    ],
)
def test_wrong_usage(sample_releases, run, flags, words):
    folders = {"SAME": sample_releases["ungulate"], "OTHER": sample_releases["soundwel"]}
    done = run(folders["SAME"], *(folders.get(flag, flag) for flag in flags))
    assert done.status == 2 and words in done.err
