"""How often a probe on CatMeows marks as unfamiliar the meows of owners that it has not seen, and other sounds.

python -m benchmarks.unfamiliar [ENCODER]

It needs the releases catmeows and soundwel in the lock file. Each fold's model is saved as a run's would be.
"""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from evals.environments import ANY_DATASET, load_tasks
from evals.models.encoder_probe import EncoderProbe
from evals.models.saved_model import SavedModel
from evals.tasks.input import Input
from evals.tasks.release_task import ReleaseTask
from evals.validation.cross_validation import saved_model
from evals.validation.folds import make_folds

_RATE, _EACH = 8000, 100


def other_sounds() -> dict[str, list[Input]]:
    """Return synthetic noise and silence of a meow's length, and real pig calls."""
    random = np.random.default_rng(0)
    lengths = random.integers(_RATE, 3 * _RATE, _EACH)
    white = [random.normal(size=length) * 10 ** random.uniform(-3, -0.7) for length in lengths]
    rumble = [np.convolve(noise, np.hanning(16) / 4, "same") for noise in white]
    synthetic = {"white noise": white, "low noise": rumble, "silence": [np.zeros(length) for length in lengths[:10]]}
    (pigs,) = load_tasks(ANY_DATASET, {"dataset_id": "soundwel", "include_tabular_data": False})
    sounds = {name: [Input(part.astype(np.float32), _RATE) for part in parts] for name, parts in synthetic.items()}
    return sounds | {"pig calls": [pigs.inputs(row) for row in pigs.examples()[: 3 * _EACH]]}


def main(encoder: str = "openai/whisper-tiny") -> None:
    (task,) = load_tasks(ANY_DATASET, {"dataset_id": "catmeows", "test_split": "all", "include_tabular_data": False})
    assert isinstance(task, ReleaseTask)
    probe = EncoderProbe(encoder)
    probe.prepare(task, task.examples())
    embeddings = {name: probe.embed(inputs) for name, inputs in other_sounds().items()}
    marked = defaultdict(list)
    for fold in make_folds(task, task.examples(), ladder=False):
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "model.npz")).write_bytes(saved_model(probe, task, fold.train) or b"")
            saved = SavedModel.read(path)
        fit, meows = saved.fit, probe.embed([task.inputs(row) for row in fold.test])
        assert fit.layer is not None and fit.centre is not None and fit.spread is not None
        for name, found in {"unseen owners' meows": meows, **embeddings}.items():
            table = np.stack([embedding[fit.layer] for embedding in found])
            marked[name].append(saved.is_unfamiliar((table - fit.centre) / fit.spread))
    for name, by_fold in marked.items():
        shares = ", ".join(f"{flags.mean():.0%}" for flags in by_fold)
        print(f"{name}: {np.concatenate(by_fold).mean():.1%} unfamiliar (by fold: {shares})")


if __name__ == "__main__":
    main(*sys.argv[1:])
