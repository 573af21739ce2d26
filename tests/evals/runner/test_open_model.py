"""A kind of model is one class and one entry in the table of prefixes, and loads only what it needs."""

import numpy as np
import pytest

from data_contracts import open_release
from evals.models.model import Model, Prediction
from evals.report.boards import make_boards
from evals.report.methods import methods
from evals.runner import open_model
from evals.runner.saved_runs import load_runs
from evals.runs.results import ModelInfo
from tests.support import ROOT, run_module


class Fixed(Model):
    revision = "1"

    def __init__(self, name, settings, earlier):
        self._place, self.info = int(name), ModelInfo(kind="fixed", revision=self.revision)

    def prepare(self, task, examples):
        self._label = task.info.labels[self._place]

    def predict(self, examples):
        return [Prediction(self._label)] * len(examples)


def test_a_new_kind_is_run_reported_and_resumed_as_itself(run, chat, sample_releases, monkeypatch):
    monkeypatch.setitem(open_model._BY_PREFIX, "fixed", Fixed)
    done = run(sample_releases["dog_pain"], "-m", "fixed/0", "-n", 4)
    assert done.status == 0 and not chat.requests
    (board,) = make_boards(load_runs([done.folder]))
    assert "fixed/0 is a fixed model (revision 1" in methods(board)
    assert run("--resume", done.folder, "-n", 5).status == 0
    monkeypatch.setattr(Fixed, "revision", "2")
    assert "has changed since the run began" in run("--resume", done.folder, "-n", 6).err


def test_a_prefix_without_its_slash_names_a_chat_model():
    assert all(map(open_model.is_chat_name, ("probe", "baseline-7b", "lab/probe/7b")))


@pytest.mark.parametrize("model", [["-m", "baseline/features"], ["--embeddings", "rows.npz"]])
def test_a_baseline_or_a_probe_loads_nothing_of_chat(model):
    release = ROOT / "tests/fixtures/format_2/release"
    ids = [row.id for split in ("train_raw", "test_raw") for row in open_release(release).rows(split)]
    np.savez("rows.npz", ids=ids, embeddings=np.eye(len(ids)))
    done = run_module("evals.run", release, *model, PYTHONPROFILEIMPORTTIME=1)
    assert done.returncode == 0, done.stderr
    assert "evals.report.page" in (imported := done.stderr.split()) and not {"openai", "evals.chat"} & set(imported)
