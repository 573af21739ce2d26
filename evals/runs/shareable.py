"""Takes the full paths of the user's machine out of a run's plan, since a run's folder and reports are shared."""

from pathlib import PurePath
from typing import Any

from evals.runs.results import RunPlan
from evals.tasks.task import DatasetRef

_ARGUMENTS_THAT_LOCATE = ("dataset_id", "dataset_name", "mednli_dataset_id")


def shareable(plan: RunPlan) -> RunPlan:
    """Return the plan with each full path cut to its last name, wherever it is mentioned."""
    settings = plan.settings
    located = [
        *(settings.model.removeprefix("probe/"), settings.predictions, settings.embeddings, settings.train_on),
        plan.rescored_from,
        *(info.trained_on.id for info in plan.tasks if info.trained_on),
        *(settings.env_args.get(name) for name in _ARGUMENTS_THAT_LOCATE),
        *(dataset.id for info in plan.tasks for dataset in _parts(info.dataset)),
    ]
    paths = {text for text in located if isinstance(text, str) and PurePath(text).is_absolute() and PurePath(text).name}
    # The longest comes first, as one path may begin another.
    return RunPlan.model_validate(_cut(plan.model_dump(), sorted(paths, key=len, reverse=True))) if paths else plan


def _parts(dataset: DatasetRef) -> tuple[DatasetRef, ...]:
    return dataset.parts or (dataset,)


def _cut(value: Any, paths: list[str]) -> Any:
    if isinstance(value, dict):
        return {key: _cut(inner, paths) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_cut(inner, paths) for inner in value]
    for path in paths if isinstance(value, str) else ():
        value = value.replace(path, PurePath(path).name)
    return value
