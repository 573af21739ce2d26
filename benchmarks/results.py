"""The README's table of results on the real CatMeows, SoundWel and PigWeb data. Needs the `encoders` extra.

python -m benchmarks.results

It rewrites the table in place. Builds and embeddings are kept under `results` in the home, for the next time.
"""

import os
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import evals
from benchmarks import build_inputs
from data_contracts.support import settings
from data_contracts.support.console import run_command
from evals.scores.findings import findings
from evals.scores.intervals import Estimate
from evals.scores.summary import Summary, TaskSummary
from pipelines import cli

README = Path(__file__).parent.parent / "README.md"
_ON_SOUND = {
    "MFCC statistics": "baseline/features",
    "Whisper tiny": "probe/openai/whisper-tiny@169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "wav2vec 2.0": "probe/facebook/wav2vec2-base-960h@22aad52d435eb6dbaf354bdad9b0da84ce7d6156",
    "ResNet-50": "probe/microsoft/resnet-50@34c2154c194f829b11125337b98c8f5f9965ff19",
}
_ON_TABLES = {"Regression": "baseline/features"}
STUDIES = {
    "catmeows": ("CatMeows: the situation of a meow (33)", _ON_SOUND),
    "soundwel": ("SoundWel: a pig's call, positive or negative (50)", _ON_SOUND),
    "pigweb_context": ("PigWeb: a pig's context, from behaviour (50)", _ON_TABLES),
    "pigweb_cortisol": ("PigWeb: cortisol, as R² (0)", _ON_TABLES),
}
HEADER = (
    *("Question (chance)", "Model", "Random rows", "New animals", "New site", "All controls"),
    *("Above chance?", "Adds to controls?", "Holds at a new site?"),
)


def cells(task: TaskSummary) -> list[str]:
    """Return the scores and the findings' verdicts of one line."""

    def cell(score: Estimate | None) -> str:
        if not (score and score.interval):
            return ""
        shown = [f"{x:z.2f}" if task.is_measurement else f"{100 * x:.0f}" for x in (score.value, *score.interval)]
        return "{} ({} to {})".format(*shown)

    scores = [
        *map(task.ladder_estimates.get, ("rows", "group", "site")),
        task.baselines["all_controls"].estimate(task.headline),
    ]
    verdicts = [finding.verdict.partition(",")[0] for finding in findings(task)[1:]]
    return [*map(cell, scores), *verdicts, *[""] * (3 - len(verdicts))]


def _lines() -> Iterator[Sequence[str]]:
    yield from (HEADER, ["---"] * len(HEADER))
    for dataset, (title, models) in STUDIES.items():
        for place, (name, model) in enumerate(models.items()):
            with tempfile.TemporaryDirectory() as folder:
                summary = evals.evaluate(dataset, model, {"test_split": "all", "include_tabular_data": False}, folder)
            (task,) = Summary.model_validate(summary).tasks.values()
            print(f"{dataset}, {name}:", *task.findings, sep="\n  ", flush=True)
            yield ["" if place else title, name, *cells(task)]


def _build(scratch: Path) -> int:
    """Build from the files under OPENFARM_TEST_DATA, or else download them."""
    tomls = [str(README.parent / "examples" / f"{name}.toml") for name in STUDIES if name.startswith("pigweb")]
    builds = [["catmeows", "soundwel", *tomls]]
    if real := settings.path_from_env("OPENFARM_TEST_DATA"):
        build_inputs.main("real_soundwel", scratch / "soundwel", 1)
        builds = [
            ["catmeows", "--source-dir", str(real / "catmeows")],
            ["soundwel", "--source-dir", str(scratch), "--allow-unverified"],
            *([toml, "--source-dir", str(real / "pigweb")] for toml in tomls),
        ]
    return max(cli.main(["build", *arguments]) for arguments in builds)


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
