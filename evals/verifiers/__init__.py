"""Offers our environments to `verifiers`: by `load_environment` for 0.2 and 0.3, and by a `Taskset` for 0.4."""

from importlib.metadata import PackageNotFoundError, version
from typing import Any

from data_contracts.errors import OpenFarmError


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


def taskset_for(environment: str) -> type | None:
    """Return the environment's `Taskset`. Before 0.4 return None, so that `vf-eval` uses `load_environment`."""
    if (_verifiers_version() or ()) < (0, 4):
        return None
    from evals.verifiers.taskset import define_taskset

    return define_taskset(environment)
