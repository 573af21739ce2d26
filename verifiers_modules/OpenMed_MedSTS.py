"""`OpenMed_MedSTS` for `verifiers`. Its arguments: `python -m evals.run OpenMed_MedSTS --help`."""

from typing import Any

from evals import verifiers as adapters

__all__ = ["Taskset", "load_environment"]

Taskset = adapters.taskset_for("OpenMed_MedSTS")


def load_environment(**args: Any) -> Any:
    return adapters.load_environment("OpenMed_MedSTS", args)
