"""What many copies of one synthetic clip cost a build, in processor time. Needs Linux or macOS.

python -m benchmarks.crowds [gains] [animals]
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pipelines.sources.samples.synthesis import call, wav

Line = tuple[str, str, str, str]

_RATE = 16_000
_OTHERS = 32
_TOML = """name = "crowd"
table = "calls.csv"
media = "."
license = "cc0-1.0"
[columns]
file = "file"
label = "label"
groups = ["animal"]
"""


@dataclass(frozen=True)
class Measured:
    seconds: float
    """Of the processor."""
    peak_mib: float


def build(folder: Path, crowd: Iterable[tuple[str, float]]) -> Measured:
    """`crowd` gives each copy's animal and gain."""
    folder.mkdir()
    rows = [(f"A{n // 4}", ("calm", "upset")[n % 2], call(n, 0.3, _RATE, 400)) for n in range(_OTHERS)]
    clip = call("crowd", 0.3, _RATE, 400)
    rows += [(animal, "calm", clip * np.float32(gain)) for animal, gain in crowd]
    for number, (_, _, samples) in enumerate(rows):
        (folder / f"{number}.wav").write_bytes(wav(samples, _RATE))
    lines = [f"{number}.wav,{label},{animal}\n" for number, (animal, label, _) in enumerate(rows)]
    (folder / "calls.csv").write_text("".join(["file,label,animal\n", *lines]), encoding="utf-8")
    (folder / "crowd.toml").write_text(_TOML, encoding="utf-8")
    home = folder.with_suffix(".home")
    with subprocess.Popen(
        [sys.executable, "-m", "pipelines", "build", str(folder / "crowd.toml"), "--workers", "1"],
        env=os.environ | {"OPENFARM_HOME": str(home), "OPENFARM_LOCK": str(home / "lock")},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"The build failed:\n{output}")
    return Measured(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2 ** (20 if sys.platform == "darwin" else 10))


def gains(scratch: Path) -> Iterator[Line]:
    few, many = (
        build(scratch / str(count), ((f"A{n % 8}", 1 - 0.8 * n / count) for n in range(count))) for count in (30, 300)
    )
    (manifest,) = scratch.glob("300.home/releases/crowd/*/manifest.json")
    pairs = len(json.loads(manifest.read_bytes())["near_copies"]["pairs"])
    result = f"{many.seconds / few.seconds:.1f} times as long, {pairs:,} pairs listed"
    yield "One clip at 300 gains", f"{many.seconds:.1f} s", f"30 gains: {few.seconds:.1f} s", result


def animals(scratch: Path) -> Iterator[Line]:
    few, many = (build(scratch / str(count), ((f"B{n}", 1) for n in range(count))) for count in (300, 3000))
    result = f"{many.seconds / few.seconds:.1f} times as long, peak {many.peak_mib:.0f} MiB"
    yield "One clip under 3,000 animals", f"{many.seconds:.1f} s", f"300 animals: {few.seconds:.1f} s", result


PARTS: dict[str, Callable[[Path], Iterator[Line]]] = {"gains": gains, "animals": animals}

if __name__ == "__main__":
    print("| Work | Ours | Against | Result |\n| --- | --- | --- | --- |")
    for part in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            for line in PARTS[part](Path(scratch)):
                print(f"| {' | '.join(line)} |", flush=True)
