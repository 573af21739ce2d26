"""Objects in Python, and files of predictions and embeddings."""

import asyncio
import json
import re
from dataclasses import fields
from typing import ClassVar

import numpy as np
import pandas
import pytest
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import evals
from data_contracts import OpenFarmError, open_release
from evals.run import main

ALL = {"test_split": "all"}


@pytest.fixture
def meows(sample_releases):
    return sample_releases["catmeows"]


def rows_of(release):
    return pandas.concat([open_release(release).to_pandas(split) for split in ("train_raw", "test_raw")])


def scores(outcome):
    return next(iter(outcome.summary["tasks"].values()))


def test_knowing_the_cat_scores_on_random_rows_and_not_on_new_owners(real_catmeows, run):
    rows = rows_of(real_catmeows)
    np.savez("cats.npz", ids=rows["source_path"].tolist(), embeddings=pandas.get_dummies(rows["cat_id"]))
    done = run(real_catmeows, "--embeddings", "cats.npz", **ALL)
    assert scores(done)["ladder"]["rows"] == pytest.approx(0.5, abs=0.07) and scores(done)["ladder"]["group"] < 0.35
    assert "cannot know what this model was trained on" in done.out and done.summary["settings"]["model"] == "cats"
    # As beside an encoder. With the fields, which no probe gets, the baseline scores 48.7%.
    assert scores(done)["baselines"]["features"]["balanced_accuracy"] == pytest.approx(0.435, abs=0.01)
    assert "baseline/features is given the sound." in done.out and "request" not in done.err
    choices = json.loads((done.folder / "run.json").read_bytes())["model"]["choices"]
    assert [choice["rung"] for choice in choices] == ["group"] * 5 + ["rows"] * 5 + ["animal"] * 5


def test_with_labels_shuffled_a_tuned_probe_is_at_chance_on_every_rung(real_catmeows, run):
    # Embeddings that hold the label and the cat, dealt to the wrong rows: the same as shuffling the labels.
    rows, random = rows_of(real_catmeows), np.random.default_rng(0)
    vectors = np.hstack([pandas.get_dummies(rows[["context", "cat_id"]]), random.normal(size=(440, 100))])

    def ladder(ids):
        pandas.DataFrame({"ID": ids, "Embedding": list(vectors)}).to_parquet("vectors.parquet")
        return list(scores(run(real_catmeows, "--embeddings", "vectors.parquet", **ALL))["ladder"].values())

    assert min(ladder(rows["id"].tolist())) > 0.95
    assert ladder(random.permutation(rows["id"])) == pytest.approx([1 / 3] * 3, abs=0.06)


class Recorder:
    calls: ClassVar = []

    def fit(self, inputs, labels):
        assert not vars(self)
        self.known = dict(zip((given.sound.tobytes() for given in inputs), labels, strict=True))

    def predict(self, inputs):
        self.calls.append((self.known, [*inputs[:2], *inputs[2:]]))
        return np.array([self.known.get(given.sound.tobytes(), "waiting_for_food") for given in inputs])


def test_an_object_never_sees_the_fold_that_it_answers_nor_a_label_or_an_animal(meows):
    from data_contracts.media.audio import decode_audio

    release, model = open_release(meows), Recorder()
    task = evals.evaluate(meows, model, ALL)["tasks"]["catmeows_context"]
    rows = [row for split in ("train_raw", "test_raw") for row in release.rows(split)]
    row_of = {decode_audio(row.media("audio")).samples.tobytes(): row.values for row in rows}
    assert vars(model) == {} and len(Recorder.calls) == 15 and set(task["ladder"].values()) == {1 / 3}
    for number, (known, inputs) in enumerate(Recorder.calls):
        column = ("fold_id", "id", "cat_id")[number // 5]
        assert {row_of[sound][column] for sound in known}.isdisjoint(row_of[x.sound.tobytes()][column] for x in inputs)
        assert all(label == row_of[sound]["context"] for sound, label in known.items())
    shown = {column.name for column in release.contract.columns if column.role == "prompt"}
    for given in (given for _, inputs in Recorder.calls for given in inputs):
        assert isinstance(given, evals.Input) and given.fields.keys() == shown
        assert (given.sound.dtype, given.sample_rate_hz, given.image, given.text) == (np.float32, 8000, None, None)
    assert [field.name for field in fields(evals.Input)] == ["sound", "sample_rate_hz", "image", "text", "fields"]


def having(**methods):
    return type("Mine", (), {name: staticmethod(method) for name, method in methods.items()})()


def test_objects_that_only_predict_or_embed(sample_releases, capsys):
    horses = sample_releases["horse_grimace"]
    constant = evals.evaluate(horses, having(predict=lambda inputs: np.ones(len(inputs))), output="one", name="one")
    task = constant["tasks"]["region_score"]
    assert (constant["settings"]["model"], task["balanced_accuracy"], task["ladder"]) == ("one", 1 / 3, None)
    assert "cannot know" in task["warnings"][0] and main(["--resume", "one", "-r", "2"]) == 1
    probed = evals.evaluate(horses, having(embed=lambda inputs: [given.image.size for given in inputs]))
    assert probed["complete"] and probed["model"]["choices"][0]["fold"] == "test"
    assert re.search(r"Embedding \d+ rows", capsys.readouterr().err)
    with pytest.raises(OpenFarmError, match=r"Choose another output folder, or delete this one\.$"):
        evals.evaluate(horses, having(predict=lambda inputs: np.ones(len(inputs))), output="one")


@pytest.mark.parametrize("model", [RidgeClassifier(), make_pipeline(StandardScaler(), RidgeClassifier())])
def test_an_estimator_of_arrays_is_told_how_to_begin(meows, model):
    with pytest.raises((TypeError, ValueError), match="Begin a Pipeline with a FunctionTransformer"):
        evals.evaluate(meows, model)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (object(), "is no model"),
        (Recorder, r"Recorder\(\)"),
        (having(predict=lambda inputs: ["purring"] * len(inputs)), "Mine.predict answers 'purring'"),
        (having(predict=lambda inputs: ["brushing"]), "a label for each"),
        (having(embed=lambda inputs: [given.sound for given in inputs]), "rows of one length"),
        (having(embed=lambda inputs: np.full((len(inputs), 2), np.nan)), "NaN"),
    ],
)
def test_a_wrong_object_is_told_why_and_leaves_no_folder(meows, workspace, model, message):
    with pytest.raises(OpenFarmError, match=message):
        evals.evaluate(meows, model, output="run")
    assert not (workspace / "run").exists()


def test_a_chat_model_can_be_scored_from_a_notebook(meows, chat):
    async def cell():
        return evals.evaluate(
            meows, "fake", {"train_split": None, "modality": "text"}, num_examples=3, base_url=chat.base_url
        )

    assert asyncio.run(cell())["tasks"]["catmeows_context"]["scored"] == 3


def test_a_baselines_own_predictions_reproduce_its_summary_from_any_file(meows, run, workspace):
    first = run(meows, "-m", "baseline/features", **ALL)
    results = pandas.DataFrame(first.results)
    table = results[["id", "prediction"]].join(pandas.json_normalize(results["scores"]).add_prefix("p_"))
    by_name = table.assign(id=table["id"].map(rows_of(meows).set_index("id")["source_path"]))
    table.to_excel("p.xlsx", index=False, engine="xlsxwriter")
    table.to_parquet("p.parquet")
    by_name.to_csv("p.csv")
    by_name.assign(id="C:\\clips\\" + by_name["id"]).rename(columns=str.upper).to_csv(
        "odd.csv", sep=";", encoding="utf-16"
    )
    # Nothing is fitted here.
    unlike = dict.fromkeys(["ladder", "ladder_intervals", "permutation", "untested", "findings", "warnings"])
    unlike |= dict.fromkeys(["shortcuts", "shortcut_sentence"])  # which follow from the permutation test
    for file in ("p.csv", "p.xlsx", "p.parquet", "odd.csv"):
        again = run(meows, "--predictions", file, "-m", "baseline/features", **ALL)
        assert again.status == 0 and scores(again) | unlike == scores(first) | unlike
    again = run(meows, "--predictions", first.folder / "results.jsonl", "-m", "baseline/features", **ALL)
    assert scores(again)["confusion"] == scores(first)["confusion"]
    assert again.out.count("trained on") == 1 and "answered each fold from the others" in again.out
    assert "baseline/features is given the sound and the fields." in again.out


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda lines: [*lines, "nobody.wav,brushing"], "no row of this release: 'nobody.wav'"),
        (lambda lines: [*lines, lines[1]], "more than once"),
        (lambda lines: [*lines[:-1], lines[-1] + " hard"], "'brushing hard', which catmeows_context does not have"),
        (lambda lines: ["id,guess", *lines[1:]], "no column 'prediction'"),
        (lambda lines: lines[:1], "no prediction for any row"),
    ],
)
def test_wrong_predictions_are_named(meows, run, workspace, change, message):
    lines = ["id,prediction", *(f"{row_id},brushing" for row_id in rows_of(meows)["id"])]
    (workspace / "p.csv").write_text("\n".join(change(lines)), encoding="utf-8")
    done = run(meows, "--predictions", "p.csv")
    assert done.status == 1 and message in done.err and not done.folder.exists()


def test_missing_rows_make_a_run_incomplete_until_they_are_added(meows, run):
    test = open_release(meows).to_pandas("test").assign(prediction=lambda rows: rows["context"])
    test[3:].to_csv("some.csv")
    test.to_csv("all.csv")
    partial = run(meows, "--predictions", "some.csv", train_split=None)
    assert (partial.status, partial.summary["complete"], scores(partial)["errors"]) == (1, False, 3)
    assert f"bring the accuracy to {1 - 3 / len(test):.1%}" in partial.out
    assert run("--resume", partial.folder, "--predictions", "all.csv").summary["complete"]

    rows = rows_of(meows)
    np.savez("some.npz", ids=[row for row in rows["id"] if row != test["id"][0]], embeddings=np.eye(len(rows) - 1))
    partial = run(meows, "--embeddings", "some.npz")
    assert (partial.status, scores(partial)["errors"]) == (1, 1) and "no embedding" in partial.out


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"ids": np.array(["a"], object), "embeddings": [[1]]}, "dtype=str"),
        ({"ids": ["a"], "vectors": [[1]]}, "lacks"),
        ({"ids": ["a"], "embeddings": [[[1]]]}, "averaged over time"),
        ({"ids": ["a"], "embeddings": [[np.inf]]}, "infinity for a"),
        ({"ids": ["a"], "embeddings": [[1]]}, "no row of this release: 'a'"),
    ],
)
def test_wrong_embeddings_are_named(meows, run, arrays, message):
    np.savez("e.npz", **arrays)
    done = run(meows, "--embeddings", "e.npz")
    assert done.status == 1 and message in done.err and "e.npz" in done.err


def test_the_windows_of_a_file_in_birdnet_s_table_are_averaged(meows, run):
    rows, random = rows_of(meows), np.random.default_rng(0)
    means = pandas.get_dummies(rows["context"]).to_numpy() + random.normal(size=(len(rows), 3)).round(2)
    np.savez("means.npz", ids=rows["id"].tolist(), embeddings=means)
    windows = [
        (f"clips/{path}", start, start + 3, ",".join(map(str, mean + offset)))
        for start, offset in ((0, -8), (3, 8))
        for path, mean, offset in zip(rows["source_path"], means, offset * np.arange(len(rows)), strict=True)
    ]
    pandas.DataFrame(windows, columns=["file_path", "start", "end", "embedding"]).to_csv("birdnet.csv", index=False)
    averaged, given = (run(meows, "--embeddings", file).results for file in ("birdnet.csv", "means.npz"))
    assert [result["scores"] for result in averaged] == [pytest.approx(result["scores"], abs=1e-3) for result in given]


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_bare_array_and_a_huge_number_get_a_plain_refusal(meows, run):
    ids = rows_of(meows)["id"].tolist()
    np.save("bare.npy", np.ones((len(ids), 2)))
    np.savez("huge.npz", ids=ids, embeddings=np.full((len(ids), 2), 1e300))
    assert "has no ids" in run(meows, "--embeddings", "bare.npy").err
    assert "over 3e38" in run(meows, "--embeddings", "huge.npz").err


def test_a_path_is_not_taken_for_a_chat_model(meows, run, chat, workspace, monkeypatch, capsys):
    earlier = run(meows, "-m", "baseline/majority").folder
    (workspace / "answers.csv").touch()
    (workspace / "encoder").mkdir()
    (workspace / "encoder/config.json").touch()
    monkeypatch.setenv("OPENAI_BASE_URL", chat.base_url)
    meant = {earlier: "-m baseline/majority", "answers.csv": "--predictions answers.csv", "encoder": "-m probe/encoder"}
    for path, flags in meant.items():
        assert main([str(meows), "-m", str(path)]) == 2 and f"{meows} {flags}`" in capsys.readouterr().err
    assert not chat.requests and run(meows, "-m", "encoder", "-n", 1).status == 0


def test_resuming_a_run_that_was_never_saved_says_to_repeat_it(run):
    assert "repeat its command" in run("--resume", "killed").err


def test_a_home_that_cannot_be_written_is_warned_of(meows, run, workspace):
    (workspace / f"home/releases/catmeows/{meows.name}").mkdir(parents=True)
    for name in ("cache", "used"):
        (workspace / "home" / name).touch()
    done = run(meows, "-m", "baseline/majority")
    assert done.status == 0 and "will be fitted again" in done.err and "`clean` may remove the release" in done.err
