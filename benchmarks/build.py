"""Speed and memory of builds, as whole processes side by side. Needs Linux or macOS.

python -m benchmarks.build [clips] [recordings] [hour] [rows] [help]
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

WORKERS = 2
Line = tuple[str, str, str, str]


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak_mib: float
    """Of the largest single process."""
    output: str

    @property
    def decoded(self) -> int:
        (count,) = re.findall(r"([\d,]+) file\(s\) decoded", self.output)
        return int(count.replace(",", ""))


def measure(*args: object, **env: object) -> Measured:
    started = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-m", *map(str, args)],
        env=os.environ | {name: str(value) for name, value in env.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{args} failed:\n{output}")
    return Measured(
        time.perf_counter() - started, usage.ru_maxrss / 2 ** (20 if sys.platform == "darwin" else 10), output
    )


def inputs(scratch: Path, kind: str, size: float) -> Path:
    folder = scratch / f"{kind}-{size}"
    measure("benchmarks.build_inputs", kind, folder, size)
    return folder


def ours(dataset: str, source: Path, home: Path) -> Measured:
    args = ("build", dataset, "--source-dir", source, "--allow-unverified", "--workers", WORKERS)
    return measure("pipelines", *args, OPENFARM_HOME=home, OPENFARM_LOCK=home / "lock")


def plain(source: Path, warm_up: Path, scratch: Path) -> Measured:
    """After a small run, in which librosa compiles."""
    measure("benchmarks.plain_build", warm_up, scratch / "warm-up", WORKERS)
    return measure("benchmarks.plain_build", source, scratch / "plain", WORKERS, OPENBLAS_NUM_THREADS=1)


def against(work: str, mine: Measured, theirs: Measured) -> Line:
    ratio = f"{theirs.seconds / mine.seconds:.1f} times as fast"
    return work, f"{mine.seconds:.1f} s, {mine.peak_mib:.0f} MiB", f"plain script: {theirs.seconds:.0f} s", ratio


def clips(scratch: Path) -> Iterator[Line]:
    source, home = inputs(scratch, "ungulate", 1), scratch / "home"
    cold = ours("ungulate", source, home)
    yield against("3,181 ungulate-like clips, cold", cold, plain(source, inputs(scratch, "ungulate", 0.001), scratch))
    for work, folder in (("nothing", source), ("32 files", inputs(scratch, "changed_ungulate", 1))):
        again = ours("ungulate", folder, home)
        reference = f"cold: {cold.seconds:.1f} s, {cold.decoded:,} decoded"
        yield f"The same again, {work} changed", f"{again.seconds:.1f} s", reference, f"{again.decoded} decoded"


def recordings(scratch: Path) -> Iterator[Line]:
    warm_up = inputs(scratch, "short_hens", 8)
    for count in (24, 104):  # the real source has 102
        source, folder = inputs(scratch, "hens", count), scratch / str(count)
        mine = ours("laying_hen", source, folder / "home")
        yield against(f"{count} hen-like recordings of 1,060 s", mine, plain(source, warm_up, folder))


def hour(scratch: Path) -> Iterator[Line]:
    long = ours("laying_hen", inputs(scratch, "long_hens", 8), scratch / "home")
    yield "8 MP3s of 64 minutes", f"{long.seconds:.1f} s", "", f"peak {long.peak_mib:.0f} MiB"


def rows(scratch: Path) -> Iterator[Line]:
    usual, large = (ours("soundwel", inputs(scratch, "soundwel", scale), scratch / f"home{scale}") for scale in (1, 10))
    result = f"{large.seconds / usual.seconds:.1f} times as long, peak {large.peak_mib:.0f} MiB"
    yield "68,870 SoundWel-like rows", f"{large.seconds:.0f} s", f"6,887 rows: {usual.seconds:.1f} s", result


def help_texts(scratch: Path) -> Iterator[Line]:
    commands = [("pipelines", name) for name in ("build", "publish", "verify", "diff", "audit", "init", "clean")]
    slowest = max(
        sorted(measure(*command, "--help").seconds for _ in range(5))[2]
        for command in [*commands, ("evals.run",), ("evals.report",), ("evals.compare",)]
    )
    yield "`--help` of the slowest command", f"{slowest:.2f} s", "", ""


PARTS: dict[str, Callable[[Path], Iterator[Line]]] = {
    "clips": clips,
    "recordings": recordings,
    "hour": hour,
    "rows": rows,
    "help": help_texts,
}

if __name__ == "__main__":
    print("| Work | Ours | Against | Result |\n| --- | --- | --- | --- |")
    for part in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            for line in PARTS[part](Path(folder)):
                print(f"| {' | '.join(line)} |", flush=True)
