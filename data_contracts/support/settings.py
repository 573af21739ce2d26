"""Says where the home folder and the lock file are. The environment is read on each call, so it may be changed."""

import os
from pathlib import Path

SAMPLE_LOCK = "sample.lock"


def home() -> Path:
    return path_from_env("OPENFARM_HOME") or Path(".openfarm").absolute()


def lock_path(*, sample: bool = False) -> Path:
    """Return the lock file's path. Samples have a separate one, so that they never replace a real release."""
    if sample:
        return home() / SAMPLE_LOCK
    return path_from_env("OPENFARM_LOCK") or Path("openfarm.lock").absolute()


def release_folder(home: Path, name: str, release_id: str) -> Path:
    return home / "releases" / name / release_id


def path_from_env(variable: str) -> Path | None:
    value = os.environ.get(variable)
    return Path(value).expanduser().absolute() if value else None
