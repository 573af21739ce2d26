"""The yardstick for probes: an encoder scored the usual way, with `transformers` and scikit-learn.

python -m benchmarks.plain_probe RELEASE_FOLDER MODEL LABEL_COLUMN
"""

import io
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile as sf
import soxr
import torch
import transformers
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

BATCH = 16


def embed(rows: pd.DataFrame, name: str) -> np.ndarray:
    """Return the mean of the last layer: of the sounds for Whisper, and of the spectrograms for a ResNet."""
    model = transformers.AutoModel.from_pretrained(name).eval()
    hears = model.config.model_type == "whisper"
    processor = (transformers.AutoFeatureExtractor if hears else transformers.AutoImageProcessor).from_pretrained(name)
    vectors = []
    for start in range(0, len(rows), BATCH):
        files = [io.BytesIO(cell["bytes"]) for cell in rows["audio" if hears else "spectrogram"][start : start + BATCH]]
        with torch.inference_mode():
            if hears:
                sounds = [soxr.resample(*sf.read(file, dtype="float32"), processor.sampling_rate) for file in files]
                batch = processor(sounds, sampling_rate=processor.sampling_rate, return_tensors="pt")
                vectors.append(model.encoder(**batch).last_hidden_state.mean(dim=1))
            else:
                batch = processor([Image.open(file).convert("RGB") for file in files], return_tensors="pt")
                vectors.append(model(**batch).last_hidden_state.mean(dim=(2, 3)))
    return np.concatenate(vectors)


def main(release: Path, name: str, label: str) -> None:
    rows = pd.concat(map(pd.read_parquet, sorted(release.rglob("*_raw*.parquet"))), ignore_index=True)
    probe = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=1000))
    scores = cross_val_score(
        probe, embed(rows, name), rows[label], groups=rows["group_id"], cv=GroupKFold(5), scoring="balanced_accuracy"
    )
    print(f"{len(rows)} rows, balanced accuracy {scores.mean():.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
