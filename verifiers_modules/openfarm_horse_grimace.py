"""`openfarm-horse-grimace` for `verifiers`. Its arguments: `python -m evals.run openfarm-horse-grimace --help`."""

from typing import Any

from evals import verifiers as adapters

__all__ = ["Taskset", "load_environment"]

Taskset = adapters.taskset_for("openfarm-horse-grimace")


def load_environment(**args: Any) -> Any:
    return adapters.load_environment("openfarm-horse-grimace", args)
