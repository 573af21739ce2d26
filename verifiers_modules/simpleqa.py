"""`simpleqa` for `verifiers`. Its arguments: `python -m evals.run simpleqa --help`."""

from typing import Any

from evals import verifiers as adapters

__all__ = ["Taskset", "load_environment"]

Taskset = adapters.taskset_for("simpleqa")


def load_environment(**args: Any) -> Any:
    return adapters.load_environment("simpleqa", args)
