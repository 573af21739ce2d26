"""What a run has to ask, and the result that each reply becomes."""

import hashlib
import platform
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from itertools import islice
from typing import Any

from evals.runs.results import Result, RunPlan, RunSettings, Usage
from evals.tasks.rewards import Reply, Score, ScoredTask, Status
from evals.tasks.sampling import interleave_rows, storage_order
from evals.tasks.task import Example

Key = tuple[str, str, int]
Selection = list[tuple[ScoredTask, Example]]

_LIBRARIES = (
    "numpy",
    "scipy",
    "scikit-learn",
    "librosa",
    "soundfile",
    "soxr",
    "pillow",
    "openai",
    "torch",
    "transformers",
)
_NOT_YET_JUDGED = "The judge has not answered yet."
_ANY_REPLY = Reply("<explanation>.</explanation><answer>.</answer>")


@dataclass(frozen=True)
class Rollout:
    task: ScoredTask
    example: Example
    number: int
    earlier: Result | None = None
    """The unscored result of an earlier attempt."""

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
            site=example.site,
            target_value=example.target_value,
            **fields,
        )

    def answered(self, reply: Reply, usage: Usage, score: Score, **fields: Any) -> Result:
        """A score that still waits for its judge leaves the row unscored, with the reply kept."""
        fields |= {"completion": reply.text, "reasoning": reply.reasoning, "usage": usage}
        if score.judge_prompt:
            return self.result(**{"status": "judge_error", "error": _NOT_YET_JUDGED} | fields)
        return self.scored(score, **fields)

    def judged(self, reply: Reply, usage: Usage, score: Score, verdict: Reply, judge_usage: Usage | None) -> Result:
        final = self.task.judged(score, verdict)
        error = None if final else f"The judge's verdict cannot be read. It ends: {verdict.text[-80:]!r}"
        return self.answered(reply, usage, final or score, verdict=verdict.text, judge_usage=judge_usage, error=error)

    def unscored(self, reply: Reply, usage: Usage, status: Status, error: str) -> Result:
        return self.result(status=status, error=error, completion=reply.text, reasoning=reply.reasoning, usage=usage)

    def scored(self, score: Score, **fields: Any) -> Result:
        reward = self.task.reward(score)
        return self.result(
            status=score.status, prediction=score.prediction, reward=reward, metrics=score.metrics, **fields
        )


def select(tasks: Sequence[ScoredTask], count: int | None) -> Selection:
    """`count` rows in all, taken from the tasks in turn. A larger count keeps all the rows of a smaller one."""
    return list(islice(interleave_rows(tasks), count))


def make_plan(settings: RunSettings, tasks: Sequence[ScoredTask], selection: Selection) -> RunPlan:
    return RunPlan(
        package_version=next(iter(_versions("openfarm-bench", "openfarm-evals").values()), "unknown"),
        library_versions={"python": platform.python_version(), **_versions(*_LIBRARIES)},
        settings=settings,
        prompts_sha256=_prompts_hash(tasks),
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


def _prompts_hash(tasks: Sequence[ScoredTask]) -> str:
    """Of the words of every row's prompt, whatever `-n` is, and of the judge's. The revision fixes the media."""
    digest = hashlib.sha256()
    for task in tasks:
        examples = sorted(task.examples(), key=lambda example: example.id)
        for text in (*map(task.prompt_text, examples), task.score(examples[0], _ANY_REPLY).judge_prompt or ""):
            digest.update(text.encode() + b"\0")
    return digest.hexdigest()


def _versions(*distributions: str) -> dict[str, str]:
    installed = {}
    for distribution in distributions:
        with suppress(PackageNotFoundError):
            installed[distribution] = version(distribution)
    return installed
