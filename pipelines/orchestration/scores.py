"""Scores the baseline and the controls on a release. `evals` runs as a program, since `pipelines` may not import it."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from data_contracts.errors import OpenFarmError
from data_contracts.releases.release import Release
from data_contracts.support.files import write_atomically
from pipelines.core.home import Home
from pipelines.orchestration.versions import installation_version

MODEL = "baseline/features"


@dataclass(frozen=True)
class Scored:
    tasks: dict[str, dict[str, Any]]
    """This is `tasks` of the run's summary.json."""
    printed: str
    report: Path


def score_release(release: Release, home: Home) -> Scored:
    folder = home.scores_of(str(release.release_id)) / installation_version()
    folder.parent.mkdir(parents=True, exist_ok=True)
    printed, summary, report = (folder / name for name in ("printed.txt", "summary.json", "report.html"))
    with FileLock(folder.parent / ".guard"):
        if not all(path.exists() for path in (printed, summary, report)):
            shutil.rmtree(folder, ignore_errors=True)
            write_atomically(printed, _run_evals(release, home, folder))  # last, so it marks a finished run
    return Scored(json.loads(summary.read_bytes())["tasks"], printed.read_text("utf-8"), report)


def _run_evals(release: Release, home: Home, folder: Path) -> str:
    arguments: dict[str, object] = {"task": "all", "test_split": "all"}
    if release.contract.medium == "audio":
        arguments["include_tabular_data"] = False  # so that the score is the sound's alone
    done = subprocess.run(
        [sys.executable, "-m", "evals.run", release.location, "-m", MODEL, "-a", json.dumps(arguments), "-o", folder],
        env=os.environ | {"OPENFARM_HOME": str(home.root), "PYTHONIOENCODING": "utf-8"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        raise OpenFarmError(f"{release.contract.name} was released, but could not be scored:\n{done.stderr[-3000:]}")
    return done.stdout
