"""The README's table of results on the real CatMeows and SoundWel calls. Needs the `encoders` extra.

python -m benchmarks.results

It rewrites the table in place. Builds and embeddings are kept under `results` in the home, for the next time.
"""

import os
import re
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

import evals
from benchmarks import build_inputs
from data_contracts.support import settings
from data_contracts.support.console import run_command
from evals.models.baselines.model import BASELINES, CONTROLS
from pipelines import cli

README = Path(__file__).parent.parent / "README.md"
MODELS = {
    "Control: the lab's name": "baseline/site",
    "Control: length and loudness": "baseline/conditions",
    "Control: the quietest frames": "baseline/background",
    "Control: all of those together": "baseline/all_controls",
    "Baseline: the commonest class": "baseline/majority",
    "Baseline: MFCC statistics": "baseline/features",
    "Whisper tiny": "probe/openai/whisper-tiny@169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "wav2vec 2.0 base": "probe/facebook/wav2vec2-base-960h@22aad52d435eb6dbaf354bdad9b0da84ce7d6156",
    "ResNet-50, on spectrograms": "probe/microsoft/resnet-50@34c2154c194f829b11125337b98c8f5f9965ff19",
}
COLUMNS = (
    ("catmeows", "rows"),
    ("catmeows", "group"),
    ("soundwel", "rows"),
    ("soundwel", "group"),
    ("soundwel", "site"),
)
HEADER = (
    "Model",
    "CatMeows: random rows",
    "owners held out",
    "SoundWel: random rows",
    "pigs held out",
    "labs held out",
)

Scores = Mapping[str, Any]
"""A task's part of `summary.json`."""


def score(dataset: str, model: str) -> Scores:
    # A run fits its controls on the groups alone. Taken as baselines, they climb the whole ladder.
    with patch.dict(BASELINES, CONTROLS), tempfile.TemporaryDirectory() as folder:
        summary = evals.evaluate(dataset, model, {"test_split": "all", "include_tabular_data": False}, folder)
    (scores,) = summary["tasks"].values()
    return dict(scores)


def cell(scores: Scores | None, rung: str) -> str:
    if scores is None:
        return ""
    low, high = scores["ladder_intervals"][rung]
    interval = f" ({100 * low:.0f}–{100 * high:.0f})" if high - low > 1e-9 else ""  # noqa: RUF001
    return f"{100 * scores['ladder'][rung]:.0f}{interval}"


def _lines() -> Iterator[Sequence[str]]:
    yield from (HEADER, ["---"] * len(HEADER))
    for name, model in MODELS.items():
        datasets = ["soundwel"] if model == "baseline/site" else ["catmeows", "soundwel"]  # CatMeows has no sites
        scores = {dataset: score(dataset, model) for dataset in datasets}
        for dataset, own in scores.items():
            print(f"{dataset}, {name}: shortcuts {own['shortcuts']}, ladder {own['ladder']}", flush=True)
        yield [name, *(cell(scores.get(dataset), rung) for dataset, rung in COLUMNS)]


def _build(scratch: Path) -> int:
    """From the files under OPENFARM_TEST_DATA, or else from Zenodo."""
    if not (real := settings.path_from_env("OPENFARM_TEST_DATA")):
        return cli.main(["build", "catmeows", "soundwel"])
    build_inputs.main("real_soundwel", scratch / "soundwel", 1)
    return cli.main(["build", "catmeows", "--source-dir", str(real / "catmeows")]) or cli.main(
        ["build", "soundwel", "--source-dir", str(scratch), "--allow-unverified"]
    )


def main() -> int:
    home = settings.home() / "results"
    os.environ.update(OPENFARM_HOME=str(home), OPENFARM_LOCK=str(home / "openfarm.lock"))
    with tempfile.TemporaryDirectory() as scratch:
        if status := _build(Path(scratch)):
            return status
    table = "".join(f"| {' | '.join(line)} |\n" for line in _lines())
    page = re.sub(r"(?s)(?<=<!-- make results -->\n).*?(?=<!-- end -->)", table, README.read_text("utf-8"))
    README.write_text(page, encoding="utf-8", newline="\n")
    print(table)
    return 0


if __name__ == "__main__":
    sys.exit(run_command(main))
