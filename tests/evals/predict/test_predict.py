import json
import shutil
import tracemalloc

import numpy as np
import pandas
import pytest
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import evals
from data_contracts import open_release
from data_contracts.media.audio import Sound, encode_wav
from evals.environments import load_tasks
from evals.models.baselines.features import input_features
from evals.predict.cli import main
from evals.predict.inputs import prepare
from evals.predict.items import Item
from pipelines.sources.samples.synthesis import call
from tests.media_files import sound_file
from tests.pipelines.building import append, build, edit, goat_dataset
from tests.support import ROOT

NO_FIELDS = {"test_split": "all", "include_tabular_data": False}


@pytest.fixture(scope="module")
def goats(tmp_path_factory):
    """A folder with the goats' clips and table, and two runs on them whose dataset is gone."""
    folder = tmp_path_factory.mktemp("goats")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENFARM_HOME", str(folder / "home"))
        patch.setenv("OPENFARM_LOCK", str(folder / "home/lock"))
        build(goat_dataset(folder, calls=8))
        evals.evaluate("goat_calls", "baseline/features", NO_FIELDS, folder / "sound")
        evals.evaluate("goat_calls", "baseline/features", {"test_split": "all"}, folder / "fields")
        (task,) = load_tasks("openfarm-dataset", {"dataset_id": "goat_calls", "test_split": "all"})
        features = {row.info["source_path"]: (input_features(task, row).numbers, row.target) for row in task.examples()}
    (folder / "features.json").write_text(json.dumps(features), encoding="utf-8")
    shutil.rmtree(folder / "home")
    return folder


def predicted(*arguments, status=0):
    assert main([*map(str, arguments), "-o", "labels.csv"]) == status
    return pandas.read_csv("labels.csv")


def test_without_the_dataset_the_model_is_scikit_learns_fit_on_all_the_rows(goats, capsys):
    features = json.loads((goats / "features.json").read_bytes())
    table, labels = (
        pandas.DataFrame([numbers for numbers, _ in features.values()]),
        [label for _, label in features.values()],
    )
    names = [path.rpartition("/")[2] for path in features]
    for run, path, columns in (("sound", "clips", table.filter(like="mfcc")), ("fields", "calls.csv", table)):
        reference = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=2000)).fit(
            columns, labels
        )
        rows = predicted(goats / run, goats / path)
        assert list(rows) == ["file", "start_s", "end_s", "prediction", "p_calm", "p_upset", "unfamiliar"]
        rows = rows.set_index(rows["file"].str.rpartition("/")[2]).loc[names]
        assert rows[["p_calm", "p_upset"]].to_numpy() == pytest.approx(reference.predict_proba(columns), abs=1e-3)
        assert rows["prediction"].tolist() == reference.predict(columns).tolist() and not rows["unfamiliar"].any()
    out = capsys.readouterr().out
    findings = json.loads((goats / "fields/summary.json").read_bytes())["tasks"]["goat_calls"]["findings"]
    assert all(words in out for words in (*findings, "equally common", "No label is a diagnosis"))


def test_noise_and_silence_are_unfamiliar_and_a_bad_file_is_named(goats, workspace, capsys):
    (folder := workspace / "new").mkdir()
    sounds = {"=noise.wav": np.random.default_rng(0).normal(0, 0.2, 8000), "silence.wav": np.zeros(8000)}
    for name, samples in sounds.items():
        (folder / name).write_bytes(encode_wav(Sound(samples.astype(np.float32), 8000)))
    (folder / "broken.wav").write_bytes(b"RIFF")
    (folder / "notes.docx").touch()
    shutil.move(folder / "=noise.wav", workspace)
    rows = predicted(goats / "sound", "=noise.wav", "new", "gone.wav", status=1)
    assert rows["file"].tolist() == ["'=noise.wav", "new/silence.wav"] and rows["unfamiliar"].all()
    err = capsys.readouterr().err
    assert all(name in err for name in ("new/broken.wav is not labelled", "gone.wav is not labelled", "notes.docx"))


def test_a_window_is_labelled_as_that_stretch_alone_would_be_and_memory_does_not_grow(goats, workspace, capsys):
    samples = np.concatenate([call(f"part {number}", 1, 8000, 400) for number in range(130)])
    for name, part in (("long", samples[:-4000]), ("third", samples[16_000:24_000]), ("short", samples[:160_000])):
        (workspace / f"{name}.wav").write_bytes(encode_wav(Sound(part, 8000)))
    peaks, alone = [], predicted(goats / "sound", "third.wav")
    for name in ("short.wav", "long.wav"):
        tracemalloc.start()
        rows = predicted(goats / "sound", name, "--window", 1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert (rows["start_s"].tolist(), rows["end_s"].iloc[-1]) == (list(range(130)), 129.5)
    assert rows["p_calm"][2] == pytest.approx(alone["p_calm"][0]) and peaks[1] - peaks[0] < samples.nbytes / 4
    assert main([str(goats / "sound"), "long.wav", "-o", "none.csv"]) == 1 and not (workspace / "none.csv").exists()
    assert "over the limit of 120: cut it with a shorter --window" in capsys.readouterr().err


def test_a_model_that_takes_fields_needs_a_table_however_it_was_saved(goats, workspace, capsys):
    assert main([str(goats / "fields"), str(goats / "clips"), "-o", "labels.csv"]) == 2
    assert "a table with the columns age and one that names each file" in capsys.readouterr().err
    shutil.copytree(goats / "clips", workspace / "clips")
    append(workspace / "plain.csv", "filename,age", "clips/g0_0.wav,1.5", "g0_1.wav,")
    append(
        workspace / "odd.csv",
        "New calls",
        "",
        "AGE;Recording",
        "1,5;clips\\g0_0.wav",
        "",
        "NA;G0_1.WAV",
        "old;g0_2.wav",
    )
    plain, odd = predicted(goats / "fields", "plain.csv"), predicted(goats / "fields", "odd.csv", status=1)
    assert odd["p_calm"].tolist() == plain["p_calm"].tolist() and "its age is 'old'" in capsys.readouterr().err


def test_a_run_without_a_model_says_why(sample_releases, run, workspace, capsys):
    meows, older = sample_releases["catmeows"], workspace / "older"
    shutil.copytree(ROOT / "tests/fixtures/format_2/run", older)
    folders = {older: "earlier version. Run it again", run(meows, "-m", "baseline/majority").folder: "Only a run of"}
    damaged = run(meows, "-m", "baseline/features").folder
    (damaged / "model.npz").write_bytes(b"PK\x03\x04")
    for folder, words in (folders | {damaged: "is damaged"}).items():
        assert main([str(folder), "any.wav", "-o", "labels.csv"]) == 1 and words in capsys.readouterr().err


def assert_same_inputs(name, folder, **arguments):
    (task,) = load_tasks("openfarm-dataset", {"dataset_id": name, "test_split": "all"} | arguments)
    for row in task.examples():
        ((new, _),) = prepare(
            Item("", next(folder.rglob(row.info["source_path"].rpartition("/")[2])), row.info), task.preparation, None
        )
        known = task.inputs(row)
        assert np.array_equal(new.sound, known.sound) and (new.sample_rate_hz, new.fields) == (
            known.sample_rate_hz,
            known.fields,
        )
        assert new.image == known.image and (known.image or known.sound is not None)


def test_a_releases_own_sounds_give_the_inputs_that_its_rows_give(workspace):
    toml = goat_dataset(workspace, goats=6, calls=2)
    for number, path in enumerate(sorted((workspace / "clips").iterdir())):
        stereo = np.column_stack([call(f"{path.name} {side}", 0.3 + number / 10, 22_050, 400) for side in "lr"])
        path.write_bytes(sound_file(stereo, 22_050))
    recipe = ["excerpt_seconds=0.8", "excerpt_strategy=even_windows", "excerpt_rate_hz=16000", "spectrogram_width=300"]
    build(toml, *(flag for setting in recipe for flag in ("--set", setting)))
    assert_same_inputs("goat_calls", workspace / "clips", modality="multimodal")
    assert_same_inputs(
        "goat_calls", workspace / "clips", modality="vision", max_audio_seconds=0.5, target_pad_seconds=0.4
    )


@pytest.mark.parametrize("depth", [np.uint8, np.uint16])
def test_a_releases_own_pictures_give_the_inputs_that_its_rows_give(workspace, depth):
    toml, random = goat_dataset(workspace, goats=6, calls=2), np.random.default_rng(0)
    for number, path in enumerate(sorted((workspace / "clips").iterdir())):
        values = random.integers(200, size=(24, 32)) + (5 if depth is np.uint8 else 100) * number // 2
        Image.fromarray(values.astype(depth)).save(path.with_suffix(".png"))
        path.unlink()
    edit(workspace / "calls.csv", ".wav", ".png")
    build(toml)
    assert_same_inputs("goat_calls", workspace / "clips")
    evals.evaluate("goat_calls", "baseline/features", NO_FIELDS, "run")
    rows = predicted("run", "clips")
    assert len(rows) == 12 and rows["start_s"].isna().all() and not rows["unfamiliar"].any()


def test_a_model_of_records_labels_a_table(sample_releases, run, capsys):
    done = run("openfarm-dog-pain-triage", "-m", "baseline/features", dataset_id=sample_releases["dog_pain"])
    open_release(sample_releases["dog_pain"]).to_pandas("test").to_csv("dogs.csv", index=False)
    ids = pandas.read_csv("dogs.csv", dtype=str)["id"]
    scored = {result["id"]: result["scores"] for result in done.results}
    rows = predicted(done.folder, "dogs.csv").filter(like="p_")
    assert rows.to_numpy() == pytest.approx(np.array([list(scored[id].values()) for id in ids]))
    dogs = pandas.read_csv("dogs.csv", dtype=str)
    column = next(
        c.name
        for c in open_release(sample_releases["dog_pain"]).contract.columns
        if (c.role, c.type) == ("prompt", "string")
    )
    dogs.assign(**{column: "Purple"}).to_csv("dogs.csv", index=False)
    predicted(done.folder, "dogs.csv")
    assert f"in {column} the model has never met 'Purple'" in capsys.readouterr().err
