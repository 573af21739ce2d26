"""The yardstick: like rows made the usual way, with librosa, matplotlib and `datasets`.

python -m benchmarks.plain_build SOURCE_FOLDER OUTPUT_FOLDER WORKERS
"""

import hashlib
import io
import multiprocessing
import sys
import zipfile
from pathlib import Path
from typing import Any

import datasets
import librosa
import librosa.display
import numpy as np
import soundfile as sf
from matplotlib.figure import Figure
from sklearn.model_selection import GroupShuffleSplit


def make_row(path: Path) -> dict[str, Any]:
    if path.suffix == ".mp3":
        whole, rate = librosa.load(path, sr=16_000)
        starts = [round(centre * (len(whole) - 1) - 24_000) for centre in (0.1, 0.3, 0.5, 0.7, 0.9)]
        samples = np.concatenate([whole[max(0, start) :][:48_000] for start in starts])
        group, label = path.stem[:10], path.stem[11:14]
    else:
        samples, rate = librosa.load(path, sr=None)
        animal, species, _, label, _ = path.stem.split("-")
        group = species + animal

    audio, picture = io.BytesIO(), io.BytesIO()
    sf.write(audio, samples, int(rate), "PCM_16", format="WAV")
    mel = librosa.feature.melspectrogram(y=samples, sr=rate, n_fft=1024, hop_length=256, n_mels=128)
    figure = Figure(figsize=(5.12, 3.84), dpi=100)
    axes = figure.subplots()
    decibels = librosa.power_to_db(mel, ref=np.max)
    mesh = librosa.display.specshow(decibels, sr=rate, hop_length=256, x_axis="time", y_axis="mel", ax=axes)
    figure.colorbar(mesh, ax=axes, format="%+2.0f dB")
    figure.savefig(picture, format="png")
    magnitudes = np.abs(np.fft.rfft(samples))
    return {
        "group_id": group,
        "label": label,
        "audio": {"bytes": audio.getvalue(), "path": None},
        "spectrogram": {"bytes": picture.getvalue(), "path": None},
        "content_sha256": hashlib.sha256(audio.getvalue()).hexdigest(),
        "duration_sec": len(samples) / rate,
        "rms_energy": float(np.sqrt(np.mean(samples**2))),
        "peak_abs_amplitude": float(np.abs(samples).max()),
        "zero_crossing_rate": float(np.mean(np.diff(np.signbit(samples)))),
        "spectral_centroid_hz": float(np.average(np.fft.rfftfreq(len(samples), 1 / rate), weights=magnitudes)),
    }


def main(source: Path, output: Path, workers: int) -> None:
    for path in source.glob("*.zip"):
        with zipfile.ZipFile(path) as archive:
            archive.extractall(output / "files")
    with multiprocessing.Pool(workers) as pool:
        rows = pool.map(make_row, sorted(output.glob("files/**/*.[wm][ap][v3]")))
    dataset = datasets.Dataset.from_list(rows)
    dataset = dataset.cast_column("audio", datasets.Audio(decode=False)).cast_column("spectrogram", datasets.Image())
    groups = [row["group_id"] for row in rows]
    train, test = next(GroupShuffleSplit(1, test_size=0.2, random_state=0).split(groups, groups=groups))
    for name, indices in (("train", train), ("test", test)):
        dataset.select(indices).to_parquet(output / f"{name}.parquet")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
