"""Measures the speed and memory of builds, as whole processes side by side. It needs Linux or macOS.

python -m benchmarks.build [PART...]

`PARTS` names the parts. `soundwel` and `dask` need the real calls under OPENFARM_TEST_DATA.
"""

import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

WORKERS = 2
Line = tuple[str, str, str, str]


@dataclass(frozen=True)
class Measured:
    seconds: float
    processor_seconds: float
    peak_mib: float
    """This is the peak of the largest single process."""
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
    peak_mib = usage.ru_maxrss / 2 ** (20 if sys.platform == "darwin" else 10)
    return Measured(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak_mib, output)


def inputs(scratch: Path, kind: str, size: float) -> Path:
    folder = scratch / f"{kind}-{size}"
    measure("benchmarks.build_inputs", kind, folder, size)
    return folder


def in_home(home: Path, *args: object) -> Measured:
    return measure(*args, OPENFARM_HOME=home, OPENFARM_LOCK=home / "lock")


def ours(dataset: str, source: Path, home: Path, compute: tuple[object, ...] = ("--workers", WORKERS)) -> Measured:
    return in_home(home, "pipelines", "build", dataset, "--source-dir", source, "--allow-unverified", *compute)


def build_toml(scratch: Path, kind: str, count: int, workers: int = WORKERS, runs: int = 1) -> Measured:
    """Build a generated TOML dataset `runs` times from cold, and return the run with the least processor time."""
    folder = inputs(scratch, kind, count)
    args = ("pipelines", "build", folder / "calls.toml", "--workers", workers)
    builds = [in_home(scratch / f"{folder.name}-home{run}", *args) for run in range(runs)]
    return min(builds, key=lambda build: build.processor_seconds)


def plain(source: Path, warm_up: Path, scratch: Path) -> Measured:
    """Measure the plain script, after a small run in which librosa compiles."""
    measure("benchmarks.plain_build", warm_up, scratch / "warm-up", WORKERS)
    return measure("benchmarks.plain_build", source, scratch / "plain", WORKERS, OPENBLAS_NUM_THREADS=1)


def against(work: str, mine: Measured, theirs: Measured) -> Line:
    ratio = f"{theirs.seconds / mine.seconds:.1f} times as fast"
    return work, f"{mine.seconds:.1f} s, {mine.peak_mib:.0f} MiB", f"plain script: {theirs.seconds:.0f} s", ratio


def rebuilt(work: str, again: Measured, cold: Measured) -> Line:
    result = f"{again.seconds / cold.seconds:.0%} of the time, {again.decoded} decoded"
    return work, f"{again.seconds:.1f} s", f"cold: {cold.seconds:.1f} s, {cold.decoded:,} decoded", result


def clips(scratch: Path) -> Iterator[Line]:
    source, home = inputs(scratch, "ungulate", 1), scratch / "home"
    cold = ours("ungulate", source, home)
    yield against("3,181 ungulate-like clips, cold", cold, plain(source, inputs(scratch, "ungulate", 0.001), scratch))
    for work, folder in (("nothing", source), ("32 files", inputs(scratch, "changed_ungulate", 1))):
        yield rebuilt(f"The same again, {work} changed", ours("ungulate", folder, home), cold)


def noisy(scratch: Path) -> Iterator[Line]:
    source, warm_up = inputs(scratch, "noisy_ungulate", 1), inputs(scratch, "ungulate", 0.001)
    cold = ours("ungulate", source, scratch / "home")
    yield against("3,181 noisy calls of 0.5 to 1.9 s", cold, plain(source, warm_up, scratch))


def has_real_soundwel() -> bool:
    folder = os.environ.get("OPENFARM_TEST_DATA")
    if not (found := bool(folder and Path(folder, "soundwel", "calls-flac.zip").exists())):
        print("Skipped: soundwel/calls-flac.zip is not under OPENFARM_TEST_DATA.", file=sys.stderr)
    return found


def soundwel(scratch: Path) -> Iterator[Line]:
    if not has_real_soundwel():
        return
    home = scratch / "home"
    cold = ours("soundwel", inputs(scratch, "real_soundwel", 1), home)
    theirs = plain(inputs(scratch, "plain_soundwel", 1), inputs(scratch, "ungulate", 0.001), scratch)
    yield against("The 6,150 real SoundWel calls", cold, theirs)
    run = ("evals.run", "soundwel", "-m", "baseline/features", "-a", '{"test_split": "all"}')
    first, second = (in_home(home, *run, "--output", scratch / name) for name in ("first", "second"))
    for work, mine, name, other in (
        ("`baseline/features` on all of them", first, "their cold build", cold),
        ("The same again", second, "the first run", first),
    ):
        share = f"{mine.seconds / other.seconds:.0%} of the time"
        yield work, f"{mine.seconds:.1f} s", f"{name}: {other.seconds:.1f} s", share


@contextmanager
def cluster(workers: int) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    scheduler = ("distributed.cli.dask_scheduler", *local, "--port", str(port))
    worker = ("distributed.cli.dask_worker", address, *local, "--nthreads", "1", "--no-nanny")
    with ExitStack() as stack:
        for command in (scheduler, *[worker] * workers):
            process = stack.enter_context(subprocess.Popen([sys.executable, "-m", *command], stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
        from distributed import Client

        with Client(address, timeout=60) as client:
            client.wait_for_workers(workers, timeout=60)
        yield address


def dask(scratch: Path) -> Iterator[Line]:
    if not has_real_soundwel():
        return
    source, seconds = inputs(scratch, "real_soundwel", 1), []
    for workers in (1, 2):
        with cluster(workers) as address:
            seconds.append(ours("soundwel", source, scratch / f"home{workers}", ("--dask", address)).seconds)
    one, two = seconds
    # A second worker saves half of what spreads.
    result = f"{one / two:.2f} times as fast: {(2 * two - one) / one:.0%} does not spread"
    yield "The real SoundWel calls on two Dask workers", f"{two:.1f} s", f"on one: {one:.1f} s", result


def recordings(scratch: Path) -> Iterator[Line]:
    source, warm_up = inputs(scratch, "hens", 104), inputs(scratch, "short_hens", 8)  # the real source has 102
    cold, again = (ours("laying_hen", source, scratch / "home") for _ in range(2))
    yield against("104 hen-like recordings of 1,060 s", cold, plain(source, warm_up, scratch))
    yield rebuilt("The same again, nothing changed", again, cold)


def hour(scratch: Path) -> Iterator[Line]:
    long = ours("laying_hen", inputs(scratch, "long_hens", 8), scratch / "home")
    yield "8 MP3s of 64 minutes", f"{long.seconds:.1f} s", "", f"peak {long.peak_mib:.0f} MiB"


def spans(scratch: Path) -> Iterator[Line]:
    def milliseconds_a_row(kind: str) -> float:
        few, many = (build_toml(scratch, kind, count, workers=1, runs=3).processor_seconds for count in (2, 102))
        return (many - few) * 1000 / 100

    span, loose = milliseconds_a_row("spans"), milliseconds_a_row("loose")
    work = "100 `start`/`end` rows in an hour of 48 kHz WAV"
    yield (
        work,
        f"{span:.0f} ms of processor a row",
        f"a loose clip: {loose:.0f} ms",
        f"{span / loose:.1f} times as long",
    )


def crowds(scratch: Path) -> Iterator[Line]:
    for work, kind, count in (("One clip at {:,} gains", "gains", 30), ("One clip under {:,} animals", "copies", 300)):
        few, many = build_toml(scratch, kind, count), build_toml(scratch, kind, 10 * count)
        result = f"{many.seconds / few.seconds:.1f} times as long, peak {many.peak_mib:.0f} MiB"
        yield work.format(10 * count), f"{many.seconds:.1f} s", f"{count}: {few.seconds:.1f} s", result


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
    "noisy": noisy,
    "soundwel": soundwel,
    "dask": dask,
    "recordings": recordings,
    "hour": hour,
    "spans": spans,
    "crowds": crowds,
    "rows": rows,
    "help": help_texts,
}

if __name__ == "__main__":
    print("| Work | Ours | Against | Result |\n| --- | --- | --- | --- |")
    for part in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            for line in PARTS[part](Path(folder)):
                print(f"| {' | '.join(line)} |", flush=True)
