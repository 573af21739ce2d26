"""Lists the environments. Each is a module with its `Args`, and a `load` function that returns its tasks."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

from data_contracts.errors import UsageError, suggest

if TYPE_CHECKING:
    from evals.tasks.arguments import Arguments
    from evals.tasks.datasets import DatasetOpener
    from evals.tasks.task import Task, TaskInfo

ANY_DATASET = "openfarm-dataset"


@dataclass(frozen=True)
class Environment:
    id: str
    module: str
    summary: str

    @property
    def arguments(self) -> "type[Arguments]":
        arguments: type[Arguments] = import_module(f"{__name__}.{self.module}").Args
        return arguments

    def load(self, env_args: Mapping[str, Any], opener: "DatasetOpener") -> "list[Task]":
        return list(import_module(f"{__name__}.{self.module}").load(self.arguments.check(env_args), opener))


ENVIRONMENTS = {
    environment.id: environment
    for environment in (
        Environment(
            "openfarm-bioacustics", "bioacoustics", "Eight tasks on the calls of pigs, cats, hens and ungulates"
        ),
        Environment("openfarm-dog-pain-triage", "dog", "Whether a dog is in pain, from its clinical record"),
        Environment("openfarm-horse-grimace", "horse", "The grimace score of one region of a horse's face"),
        Environment("OpenMed_MedSTS", "medsts", "How close two medical sentences are in meaning"),
        Environment("simpleqa", "simpleqa", "Short factual questions, graded by a judge"),
        Environment(ANY_DATASET, "dataset", "Any release, your own included, asked as its contract says"),
    )
}


def find_environment(name: str) -> Environment | None:
    """Return the environment that has this id or import name, if there is one."""
    if re.fullmatch(rf"{ANY_DATASET}-[a-z0-9-]+", name.replace("_", "-")):  # the package of one dataset
        return ENVIRONMENTS[ANY_DATASET]
    return next((found for id, found in ENVIRONMENTS.items() if name in (id, id.replace("-", "_"))), None)


def get_environment(name: str) -> Environment:
    if environment := find_environment(name):
        return environment
    raise UsageError(f"There is no environment {name!r}. {suggest(name, ENVIRONMENTS)}")


def load_tasks(
    environment: str,
    env_args: Mapping[str, Any],
    *,
    sample: bool = False,
    recorded: "Sequence[TaskInfo]" = (),
    train_on: str | None = None,
    label_map: Mapping[str, str | None] | None = None,
) -> "list[Task]":
    """Check the arguments and open the data, or exactly the data that a run `recorded`. This asks no model."""
    from evals.tasks import transfer
    from evals.tasks.datasets import DatasetOpener

    datasets = {info.name: info.dataset for info in recorded}
    datasets |= {transfer.training_key(info.name): info.trained_on for info in recorded if info.trained_on}
    opener = DatasetOpener(sample, datasets)
    tasks = get_environment(environment).load(env_args, opener)
    for task in tasks if train_on else ():
        transfer.train_on(task, str(train_on), label_map or {}, opener)
    return tasks
