import shutil

import numpy as np
import pandas
import pytest

from data_contracts import open_release
from data_contracts.media.audio import Sound
from evals.models.onnx_encoder import OnnxEncoder
from evals.predict.cli import main as predict
from tests.onnx_graphs import BANDS, birdnet, loudness_graph, perch


def tone(seconds, level=0.1, offset=0):
    return Sound((offset + level * np.sin(np.arange(int(seconds * 8000)))).astype(np.float32), 8000)


def test_perch_gets_five_seconds_at_its_rate_and_level_and_birdnet_three_as_they_are(workspace):
    of_perch, of_birdnet = (OnnxEncoder(make(workspace / "model.onnx"), {}) for make in (perch, birdnet))
    # The second output is the embedding, and half of the window is padding.
    peaks = of_perch.embed(tone(2.5))[0][BANDS:] / 2
    assert peaks.max() == pytest.approx(0.25) and (peaks > 0.2).tolist() == [True] * 8 + [False] * 8
    assert of_perch.embed(tone(5, 0.5, 0.2))[0][1:15] == pytest.approx(of_perch.embed(tone(5))[0][1:15], rel=0.3)
    assert of_birdnet.embed(tone(1.5))[0][BANDS + 1 :: 4] == pytest.approx([0.1, 0.1, 0, 0], abs=0.01)
    half_loud = Sound(np.concatenate([tone(3, 0).samples, tone(3, 0.4).samples]), 8000)
    assert of_birdnet.embed(half_loud)[0][BANDS + 8] == pytest.approx(0.2, abs=0.01)


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (None, 2, "does not say its sample rate"),
        ('{"sample_rate_hz": 8000}', 2, "has the outputs first, second"),
        ('{"sample_rate_hz": 8000, "output": "secnod"}', 2, "Did you mean 'second'?"),
        ('{"rate": 8000}', 2, "takes sample_rate_hz and output"),
        ('{"sample_rate_hz": 8000, "output": "second"}', 0, "embedded"),
    ],
)
def test_another_graph_needs_its_rate_and_output(sample_releases, run, arguments, status, words):
    loudness_graph("mine.onnx", "wave", 1600, ["first", "second"])
    done = run(
        sample_releases["catmeows"], "-m", "probe/mine.onnx", *(["--encoder-args", arguments] if arguments else [])
    )
    assert done.status == status and words in done.err


def test_a_file_that_is_no_graph_is_named(sample_releases, run, workspace):
    (workspace / "mine.onnx").write_text("version https://git-lfs", encoding="utf-8")
    done = run(sample_releases["catmeows"], "-m", "probe/mine.onnx")
    assert done.status == 1 and "mine.onnx cannot be used as an encoder" in done.err


def test_a_probes_saved_model_gives_the_runs_probabilities_on_another_machine(
    sample_releases, run, workspace, monkeypatch, capsys
):
    meows = sample_releases["catmeows"]
    done = run(meows, "-m", f"probe/{birdnet(workspace / 'birdnet.onnx')}")
    assert done.summary["settings"]["model"] == "probe/birdnet.onnx"
    (workspace / "clips").mkdir()
    for row in open_release(meows).rows("test"):
        (workspace / f"clips/{row.id}.wav").write_bytes(row.media("audio"))
    for variable in ("OPENFARM_HOME", "XDG_STATE_HOME"):
        monkeypatch.setenv(variable, str(workspace / "elsewhere"))
    graph = shutil.move("birdnet.onnx", workspace / "clips")
    command = [str(done.folder), "clips", "-o", "labels.csv"]
    assert predict(command) == 1 and "The encoder birdnet.onnx is not here" in capsys.readouterr().err
    shutil.move(graph, done.folder)
    assert predict(command) == 0
    scores = np.array([list(result["scores"].values()) for result in done.results])
    assert pandas.read_csv("labels.csv").filter(like="p_").to_numpy() == pytest.approx(scores, abs=1e-6)
    perch(done.folder / "birdnet.onnx")
    assert predict(command) == 1 and "has changed since the run" in capsys.readouterr().err
