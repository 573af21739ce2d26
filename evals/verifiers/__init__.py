"""Offers our environments to `verifiers`: by `load_environment` for 0.2 and 0.3, and by a `Taskset` for 0.4."""

from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from data_contracts.errors import OpenFarmError
from data_contracts.support.code_digest import code_digest
from data_contracts.support.console import say

SHARED_CODE = ("data_contracts", "evals")
"""Every package that `evals.package` writes installs its copy of these, over any that is there."""


def _verifiers_version() -> tuple[int, ...] | None:
    try:
        return tuple(map(int, version("verifiers").split(".")[:2]))
    except PackageNotFoundError:
        return None


def load_environment(environment: str, env_args: dict[str, Any]) -> Any:
    installed = _verifiers_version()
    if installed is None:
        raise OpenFarmError("load_environment needs verifiers. Install this package with its extra [verifiers].")
    if installed >= (0, 4):
        raise OpenFarmError("verifiers 0.4 has no load_environment. Use this module's Taskset, or install 0.3.")
    from evals.verifiers.single_turn import build_environment

    return build_environment(environment, env_args)


def load_packaged(environment: str, env_args: dict[str, Any], *, lock: Path, code: str) -> Any:
    """Load an environment on a package's lock file. Published packages call this, so its signature must last."""
    from data_contracts.releases.lock import reading_packaged_lock

    if code_digest(*SHARED_CODE) != code:
        say(
            f"warning: {lock.parent.name} was packaged with other code than is installed now, so its prompts and "
            "rewards may differ. Packages share that code: install this one in a new virtual environment."
        )
    with reading_packaged_lock(lock):
        loaded = load_environment(environment, env_args)
    loaded.env_args = env_args  # A saved run then names the dataset that the package filled in.
    return loaded


def taskset_for(environment: str) -> type | None:
    """Return the environment's `Taskset`. Before 0.4 return None, so that `vf-eval` uses `load_environment`."""
    if (_verifiers_version() or ()) < (0, 4):
        return None
    from evals.verifiers.taskset import define_taskset

    return define_taskset(environment)
