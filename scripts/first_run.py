"""`make run`: build CatMeows and score the baselines on it; on a synthetic sample if the clips cannot be had."""

import json
import os
import subprocess
import sys

from data_contracts.support import settings
from data_contracts.support.console import run_command, say
from pipelines.core.home import Home
from pipelines.origins.http import SourceUnavailable
from pipelines.sources import SOURCES
from pipelines.stages.source import ZENODO_URL, download_source, read_source_dir

_ARGUMENTS = {"task": "catmeows_context", "test_split": "all"}


def real_clips_are_at_hand() -> bool:
    source = SOURCES["catmeows"]
    if source_dir := settings.path_from_env("OPENFARM_SOURCE_DIR"):
        try:
            read_source_dir(source, source_dir, allow_unverified=False)
            return True
        except SourceUnavailable as error:
            say(f"{error} Trying Zenodo.")
            del os.environ["OPENFARM_SOURCE_DIR"]
    try:
        zenodo_url = os.environ.get("OPENFARM_ZENODO_URL") or ZENODO_URL
        download_source(source, Home(settings.home()).downloads, zenodo_url, "", allow_unverified=False)
        return True
    except SourceUnavailable as error:
        say(str(error))
        return False


def main() -> int:
    sample = [] if real_clips_are_at_hand() else ["--sample"]
    if sample:
        say(
            "\nThe real CatMeows clips cannot be had, so this run uses a SYNTHETIC sample.\nFor the real thing, "
            "save dataset.zip from https://doi.org/10.5281/zenodo.4008297 in a folder DIR, "
            "and run: OPENFARM_SOURCE_DIR=DIR make run\n"
        )
    score = ["evals.run", "openfarm-bioacustics", "-a", json.dumps(_ARGUMENTS), "-m", "baseline/features"]
    for command in (["pipelines", "build", "catmeows"], score):
        if status := subprocess.run([sys.executable, "-m", *command, *sample]).returncode:
            return status
    return 0


if __name__ == "__main__":
    sys.exit(run_command(main))
