import json
import os
import subprocess
import sys
from pathlib import Path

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
