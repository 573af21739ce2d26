"""`openfarm-dog-pain-triage` for `verifiers`. Its arguments: `python -m evals.run openfarm-dog-pain-triage --help`."""

from typing import Any

from evals import verifiers as adapters

__all__ = ["Taskset", "load_environment"]

Taskset = adapters.taskset_for("openfarm-dog-pain-triage")


def load_environment(**args: Any) -> Any:
    return adapters.load_environment("openfarm-dog-pain-triage", args)
