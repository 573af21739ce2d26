"""`openfarm-dataset` for `verifiers`. Its arguments: `python -m evals.run openfarm-dataset --help`."""

from typing import Any

from evals import verifiers as adapters

__all__ = ["Taskset", "load_environment"]

Taskset = adapters.taskset_for("openfarm-dataset")


def load_environment(**args: Any) -> Any:
    return adapters.load_environment("openfarm-dataset", args)
