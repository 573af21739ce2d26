"""`make run`: build CatMeows and score the baselines on it; on a synthetic sample if the clips cannot be had."""

import json
import os
import subprocess
import sys
from datetime import datetime

from data_contracts.support import settings
from data_contracts.support.console import run_command, say
from pipelines.core.home import Home
from pipelines.origins.http import SourceUnavailable
from pipelines.sources import SOURCES
from pipelines.stages.source import ZENODO_URL, download_source, read_source_dir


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


def score_baseline(sample: list[str]) -> int:
    """Run the baseline and print what it prints, but with the findings last, where a new user looks first."""
    folder = settings.home() / "runs" / f"{datetime.now():%Y%m%d-%H%M%S}-first-run"
    flags = ["-m", "baseline/features", "--split", "all", "--no-fields", "-o", str(folder), *sample]
    done = subprocess.run([sys.executable, "-m", "evals.run", "catmeows", *flags], stdout=subprocess.PIPE, text=True)
    if done.returncode:
        print(done.stdout, end="")
        return done.returncode
    (task,) = json.loads((folder / "summary.json").read_bytes())["tasks"].values()
    print(done.stdout.replace("\n".join(task["findings"]) + "\n\n", ""))
    print("Findings, on SYNTHETIC data:" if sample else "Findings:", *task["findings"], sep="\n\n")
    return 0


def main() -> int:
    sample = [] if real_clips_are_at_hand() else ["--sample"]
    if sample:
        say(
            "\nThe real CatMeows clips cannot be had, so this run uses a SYNTHETIC sample.\nFor the real thing, "
            "save dataset.zip from https://doi.org/10.5281/zenodo.4008297 in a folder DIR, "
            "and run: OPENFARM_SOURCE_DIR=DIR make run\n"
        )
    built = subprocess.run([sys.executable, "-m", "pipelines", "build", "catmeows", *sample])
    return built.returncode or score_baseline(sample)


if __name__ == "__main__":
    sys.exit(run_command(main))
