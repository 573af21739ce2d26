"""Measures probes and their reports as whole processes, side by side. It needs Linux or macOS and the `encoders` extra.

python -m benchmarks.probes [PART...] [--against CHECKOUT]

`PARTS` names the parts. All but `rows` need the real files under OPENFARM_TEST_DATA. With `--against`, another
checkout's code does the same work on the same releases, and each figure is also given as a share of that one's.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.build import in_home, inputs, measure

HERE = Path(__file__).parent.parent
WHISPER = "openai/whisper-tiny@169d4a4341b33bc18d8881c4b69c2e104e1cc0af"
RESNET = "microsoft/resnet-50@34c2154c194f829b11125337b98c8f5f9965ff19"
ROWS, WIDTH, ROWS_PER_PIG, FARMS = 6000, 768, 60, 5


class Figure(NamedTuple):
    work: str
    value: float
    unit: str
    note: str = ""


class Timed(NamedTuple):
    seconds: float
    peak_mib: float
    lines: dict[str, float]
    """This has each line of the output, and the second at which it came."""
    home: Path


def timed(code: Path, home: Path, *args: object) -> Timed:
    """Run a module of the checkout `code`."""
    env = os.environ | {"PYTHONPATH": str(code), "OPENFARM_HOME": str(home), "OPENFARM_LOCK": str(home / "lock")}
    started, command = time.perf_counter(), [sys.executable, "-u", "-m", *map(str, args)]
    with subprocess.Popen(command, cwd=home, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        assert process.stdout
        lines = {line.decode(): time.perf_counter() - started for line in process.stdout}
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{args} failed:\n{''.join(lines)}")
    peak_mib = usage.ru_maxrss / 2 ** (20 if sys.platform == "darwin" else 10)
    return Timed(time.perf_counter() - started, peak_mib, lines, home)


def cold_run(scratch: Path, code: Path, release: Path, *model: object) -> Timed:
    """Score a model on every row, in a new home, so that neither embeddings nor controls are cached."""
    home = Path(tempfile.mkdtemp(dir=scratch))
    return timed(code, home, "evals.run", release, *model, "--split", "all", "-o", "cold")


def build(scratch: Path, *args: object) -> Path:
    home = Path(tempfile.mkdtemp(dir=scratch))
    in_home(home, "pipelines", "build", *args)
    return next(home.glob("releases/*/*/manifest.json")).parent


@cache
def real_release(scratch: Path, name: str) -> Path:
    if not (real := os.environ.get("OPENFARM_TEST_DATA")):
        sys.exit("This part needs the real files. Set OPENFARM_TEST_DATA to their folder.")
    if name == "catmeows":
        return build(scratch, name, "--source-dir", Path(real, name))
    return build(scratch, name, "--source-dir", inputs(scratch, "real_soundwel", 1), "--allow-unverified")


@cache
def downloaded(model: str) -> str:
    """Return the model's folder. It is fetched beforehand, so that no time holds a download."""
    from huggingface_hub import hf_hub_download

    name, revision = model.split("@")
    files = ("config.json", "preprocessor_config.json", "model.safetensors")
    return os.path.commonpath([hf_hub_download(name, file, revision=revision) for file in files])


@cache
def cold_probe(scratch: Path, code: Path, dataset: str, model: str) -> Timed:
    downloaded(model)
    return cold_run(scratch, code, real_release(scratch, dataset), "-m", f"probe/{model}")


def again(scratch: Path, code: Path, dataset: str, work: str) -> Figure:
    cold, release = cold_probe(scratch, code, dataset, WHISPER), real_release(scratch, dataset)
    seconds = timed(code, cold.home, "evals.run", release, "-m", f"probe/{WHISPER}", "--split", "all").seconds
    return Figure(work, seconds, "s", f"{seconds / cold.seconds:.0%} of the cold run's {cold.seconds:.1f} s")


@cache
def plain_seconds(scratch: Path, model: str) -> float:
    return measure("benchmarks.plain_probe", real_release(scratch, "catmeows"), downloaded(model), "context").seconds


def against_plain(scratch: Path, code: Path, name: str, model: str) -> Iterator[Figure]:
    theirs, ours = plain_seconds(scratch, model), cold_probe(scratch, code, "catmeows", model)
    note = f"{theirs / ours.seconds:.1f} times as fast as the plain script's {theirs:.0f} s; {ours.peak_mib:.0f} MiB"
    yield Figure(f"{name} on CatMeows, cold", ours.seconds, "s", note)


def cached(scratch: Path, code: Path) -> Iterator[Figure]:
    yield again(scratch, code, "catmeows", "Whisper tiny on CatMeows, with its embeddings and controls cached")


def together(scratch: Path, code: Path) -> Iterator[Figure]:
    alone, release = cold_probe(scratch, code, "catmeows", WHISPER).seconds, real_release(scratch, "catmeows")
    with ThreadPoolExecutor(2) as pool:
        runs = [pool.submit(cold_run, scratch, code, release, "-m", f"probe/{WHISPER}") for _ in range(2)]
    seconds = max(run.result().seconds for run in runs)
    yield Figure("Two cold runs of Whisper tiny at once", seconds, "s", f"{seconds / alone:.1f} times as long as one")


def report(scratch: Path, code: Path) -> Iterator[Figure]:
    home, release = cold_probe(scratch, code, "catmeows", WHISPER).home, real_release(scratch, "catmeows")
    for name in ("features", "majority"):
        timed(code, home, "evals.run", release, "-m", f"baseline/{name}", "--split", "all", "-o", name)
    seconds = min(timed(code, home, "evals.report", "cold", "features", "majority").seconds for _ in range(3))
    megabytes = (home / "report.html").stat().st_size / 1e6
    yield Figure("`evals.report` on three CatMeows runs, best of three", seconds, "s", f"{megabytes:.0f} MB")


def soundwel(scratch: Path, code: Path) -> Iterator[Figure]:
    cold = cold_probe(scratch, code, "soundwel", WHISPER)
    first, last = (line for line in cold.lines if re.search(r"^Embedding [\d,]+ rows|row\(s\) embedded", line))
    milliseconds = 1000 * (cold.lines[last] - cold.lines[first]) / int(first.split()[1].replace(",", ""))
    yield Figure("Whisper tiny on SoundWel, cold", cold.seconds, "s", f"{cold.peak_mib:.0f} MiB")
    yield Figure("Of it, reading and embedding a row", milliseconds, "ms")
    yield again(scratch, code, "soundwel", "The same, with its embeddings and controls cached")


@cache
def synthetic_study(scratch: Path, count: int) -> tuple[Path, Path]:
    """Return a release of pigs on several farms, and a file of embeddings that carry a little of the label."""
    from data_contracts import open_release

    (folder := scratch / f"study-{count}").mkdir()
    random = np.random.default_rng(0)
    lines = [
        f"{'ab'[random.integers(2)]},P{pig},F{pig % FARMS},{random.random():.6f}\n"
        for pig in np.arange(count) // ROWS_PER_PIG
    ]
    (folder / "t.csv").write_text("".join(["mood,pig,farm,age\n", *lines]), encoding="utf-8")
    columns = 'label = "mood"\ngroups = "pig"\nsite = "farm"\nprompt = "age"'
    (folder / "t.toml").write_text(f'name = "synthetic"\ntable = "t.csv"\n[columns]\n{columns}', encoding="utf-8")
    release = build(scratch, folder / "t.toml")
    found = [row for split in ("train_raw", "test_raw") for row in open_release(release).rows(split)]
    vectors = random.standard_normal((len(found), WIDTH), np.float32)
    vectors[:, 0] += [row.values["mood"] == "a" for row in found]
    np.savez(folder / "embeddings.npz", ids=[row.id for row in found], embeddings=vectors)
    return release, folder / "embeddings.npz"


def rows(scratch: Path, code: Path) -> Iterator[Figure]:
    studies = [synthetic_study(scratch, count) for count in (ROWS, 10 * ROWS)]
    small, large = (cold_run(scratch, code, release, "--embeddings", file) for release, file in studies)
    note = f"{large.seconds / small.seconds:.1f} times as long as the {small.seconds:.1f} s of {ROWS:,}"
    yield Figure(f"{10 * ROWS:,} synthetic embeddings of {WIDTH} numbers", large.seconds, "s", note)
    yield Figure("Its peak memory", large.peak_mib, "MiB")


PARTS: dict[str, Callable[[Path, Path], Iterator[Figure]]] = {
    "whisper": lambda scratch, code: against_plain(scratch, code, "Whisper tiny", WHISPER),
    "cached": cached,
    "together": together,
    "report": report,
    "resnet": lambda scratch, code: against_plain(scratch, code, "ResNet-50", RESNET),
    "soundwel": soundwel,
    "rows": rows,
}


def main() -> None:
    parser = argparse.ArgumentParser(description="The time and memory of probes and reports")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)} (default: all)")
    parser.add_argument("--against", type=Path, metavar="CHECKOUT", help="also measure this checkout's code")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}")
    header = ["Work", "Ours", "Result", *(["The other checkout", "Ours, as a share of it"] if args.against else [])]
    print(f"| {' | '.join(header)} |\n|{' --- |' * len(header)}")
    with tempfile.TemporaryDirectory() as folder:
        for part in map(PARTS.__getitem__, args.parts or PARTS):
            others = part(Path(folder), args.against.resolve()) if args.against else None
            for ours in part(Path(folder), HERE):
                cells = [ours.work, f"{ours.value:.1f} {ours.unit}", ours.note]
                if other := others and next(others):
                    cells += [f"{other.value:.1f} {other.unit}. {other.note}", f"{ours.value / other.value:.0%}"]
                print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
