"""What the tests of `python -m evals.run` share."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

DOG, HORSE, SOUND = "openfarm-dog-pain-triage", "openfarm-horse-grimace", "openfarm-bioacustics"
MEDSTS, SIMPLEQA = "OpenMed_MedSTS", "simpleqa"


@dataclass
class Outcome:
    status: int
    out: str
    err: str
    folder: Path

    @property
    def results(self):
        return [json.loads(line) for line in (self.folder / "results.jsonl").read_bytes().splitlines()]

    @property
    def summary(self):
        return json.loads((self.folder / "summary.json").read_bytes())


def start(*flags, **options):
    """The runner as a process of its own."""
    command = [sys.executable, "-m", "evals.run", *map(str, flags)]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, env=os.environ, encoding="utf-8", **pipes, **options)
