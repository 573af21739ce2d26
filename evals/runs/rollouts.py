"""Lists the rollouts that a run has to get. A rollout is one attempt by the model at one row."""

import platform
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from itertools import islice
from typing import Any

from evals.runs.results import Result, RunPlan, RunSettings
from evals.tasks.sampling import interleave_rows, storage_order
from evals.tasks.task import Example, Task

Key = tuple[str, str, int]
Selection = list[tuple[Task, Example]]

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "librosa", "soundfile", "soxr", "pillow")
_MODEL_LIBRARIES = ("openai", "torch", "transformers")


@dataclass(frozen=True)
class Rollout:
    task: Task
    example: Example
    number: int
    earlier: Result | None = None
    """This is the unscored result of an earlier attempt, if there was one."""

    @property
    def has_reply(self) -> bool:
        return self.earlier is not None and self.earlier.status == "judge_error"

    def result(self, **fields: Any) -> Result:
        example = self.example
        return Result(
            task=self.task.info.name,
            id=example.id,
            group_id=example.group_id,
            rollout=self.number,
            target=example.target,
            facet=example.facet,
            animal=example.animal,
            site=example.site,
            target_value=example.target_value,
            **fields,
        )

    def labelled(self, label: str, scores: dict[str, float] | None, ladder: dict[str, str]) -> Result:
        """Return the result of a model that gives a label and writes no reply."""
        parts = self.task.reward_parts(self.example, label)
        reward = self.task.reward(parts)
        return self.result(status="ok", prediction=label, scores=scores, reward=reward, metrics=parts, ladder=ladder)


def select(tasks: Sequence[Task], count: int | None) -> Selection:
    """Take `count` rows in all, from the tasks in turn. A larger count keeps all the rows of a smaller one."""
    return list(islice(interleave_rows(tasks), count))


def make_plan(settings: RunSettings, tasks: Sequence[Task], selection: Selection, prompts_sha256: str) -> RunPlan:
    return RunPlan(
        package_version=next(iter(_versions("openfarm-bench", "openfarm-evals").values()), "unknown"),
        library_versions={"python": platform.python_version(), **_versions(*_LIBRARIES, *_MODEL_LIBRARIES)},
        settings=settings,
        prompts_sha256=prompts_sha256,
        tasks=tuple(task.info for task in tasks),
        rows={task.info.name: sum(chosen is task for chosen, _ in selection) for task in tasks},
    )


def missing_rollouts(selection: Selection, per_row: int, results: Mapping[Key, Result]) -> list[Rollout]:
    rollouts = [
        Rollout(task, example, number, results.get((task.info.name, example.id, number)))
        for task, example in selection
        for number in range(per_row)
    ]
    # Rows that failed before go last, so that one which the server always refuses cannot hold up the rest.
    return sorted(
        (rollout for rollout in rollouts if rollout.earlier is None or not rollout.earlier.scored),
        key=lambda rollout: (rollout.earlier is not None, storage_order(rollout.example)),
    )


def _versions(*distributions: str) -> dict[str, str]:
    installed = {}
    for distribution in distributions:
        with suppress(PackageNotFoundError):
            installed[distribution] = version(distribution)
    return installed
