"""`openfarm-bioacustics` for `verifiers`. Its arguments: `python -m evals.run openfarm-bioacustics --help`."""

from typing import Any

from evals import verifiers as adapters

__all__ = ["Taskset", "load_environment"]

Taskset = adapters.taskset_for("openfarm-bioacustics")


def load_environment(**args: Any) -> Any:
    return adapters.load_environment("openfarm-bioacustics", args)
