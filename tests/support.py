import io
import json
import os
import socket
import subprocess
import sys
import time
import zipfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from filelock import FileLock

ROOT = Path(__file__).parent.parent
NOWHERE = "http://127.0.0.1:9"  # refuses every connection


def run_module(module, *args, cwd=None, **env):
    """Run `python -m module args...` as a user would, with `env` added to the environment."""
    return subprocess.run(
        [sys.executable, "-m", module, *map(str, args)],
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in env.items()},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        encoding="utf-8",
    )


def programs(name):
    """The folder of programs of a clean environment that the Makefile made."""
    folder = os.environ.get("OPENFARM_TEST_INSTALLS")
    if not folder:
        pytest.skip("needs the clean environments that `make test` and `make test-installs` make")
    return Path(folder, name, "Scripts" if sys.platform == "win32" else "bin")


def build_into(folder, *args, **env):
    """Build, unless it was done before, with a home and lock file in `folder`. Returns the releases by name."""
    folder.mkdir(parents=True, exist_ok=True)
    report = folder / "built.json"
    with FileLock(folder / "building"):
        if not report.exists():
            state = {"OPENFARM_HOME": folder / "home", "OPENFARM_LOCK": folder / "openfarm.lock"}
            done = run_module("pipelines", "build", *args, "--json", **state, **env)
            assert done.returncode == 0, done.stderr
            report.write_text(done.stdout, encoding="utf-8")
    return {name: Path(built["path"]) for name, built in json.loads(report.read_bytes()).items()}


@contextmanager
def started(module, *args, cwd=None, output=subprocess.PIPE):
    """`python -m module args...`, which is ended, with all that it started, when the block is left."""
    command = [sys.executable, "-m", module, *map(str, args)]
    process = psutil.Popen(command, cwd=cwd, stdout=output, stderr=output, text=True)
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            for member in [process, *process.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        process.communicate()


def wait_for(condition):
    deadline = time.monotonic() + 200
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def write_part_of_soundwel(real, folder, every):
    """Some of the key's rows, and their calls as the WAV files that they were. `Run` calls and pictures are missing."""
    import pandas
    import soundfile

    key = pandas.read_excel(real / "SoundwelDatasetKey.xlsx", engine="calamine", keep_default_na=False)[::every]
    folder.mkdir(parents=True)
    key.to_excel(folder / "SoundwelDatasetKey.xlsx", index=False, engine="xlsxwriter")
    wanted = {f"{name}.flac" for name in key["Audio Filename"]}
    with zipfile.ZipFile(real / "calls-flac.zip") as calls:
        for path in map(Path, calls.namelist()):
            if path.name in wanted:
                samples, rate = soundfile.read(io.BytesIO(calls.read(path.as_posix())), dtype="int16")
                soundfile.write(folder / path.stem, samples, rate)
