"""Reads what `vf-eval` 0.3 or `prime eval run` saved for one of our environments as one of our runs.

They keep each reply and its reward but not the answer read from it, so the replies are read again.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import AliasPath, BaseModel, Field, ValidationError

from data_contracts.errors import OpenFarmError, describe_invalid
from evals.chat.replies import reply_of
from evals.chat.requests import prompts_hash
from evals.chat.results import marked, unscored
from evals.chat.tasks import chat_task
from evals.environments import ENVIRONMENTS, find_environment, load_tasks
from evals.runs.folder import RESULTS_FILE, read_lines
from evals.runs.results import Result, RunPlan, RunSettings, Usage
from evals.runs.rollouts import Rollout, make_plan, select
from evals.tasks.task import Task


class _Metadata(BaseModel):
    env_id: str
    env_args: dict[str, Any]
    model: str
    base_url: str | None = None
    num_examples: int
    rollouts_per_example: int
    max_tokens: int | None = Field(None, validation_alias=AliasPath("sampling_args", "max_tokens"))
    temperature: float | None = Field(None, validation_alias=AliasPath("sampling_args", "temperature"))


class _Info(BaseModel):
    id: str
    task_name: str
    dataset_id: str
    dataset_revision: str


class _SavedRollout(BaseModel):
    """The prompt is not read, as its media would fill the memory."""

    info: _Info
    completion: list[dict[str, Any]] | str | None = None
    is_truncated: bool = False
    metrics: dict[str, float] = Field(default_factory=dict)
    input_tokens: float = Field(0, validation_alias=AliasPath("token_usage", "input_tokens"))
    output_tokens: float = Field(0, validation_alias=AliasPath("token_usage", "output_tokens"))
    error: object = None
    error_chain: str | None = None


def read_verifiers_run(metadata_file: Path) -> tuple[RunPlan, list[Result]]:
    folder = metadata_file.parent
    settings = _read_settings(metadata_file)
    fault = "damaged, or comes from another package's environment of that name"
    remedy = "Run it again with the environments of openfarm-bench."
    saved_rollouts = list(read_lines(folder / RESULTS_FILE, _SavedRollout, fault, remedy))
    tasks = _tasks_read_by(folder, settings, {saved.info.task_name: saved.info for saved in saved_rollouts})
    rows = {(task.info.name, example.id): (task, example) for task in tasks for example in task.examples()}
    results = []
    seen: Counter[tuple[str, str]] = Counter()
    for saved in saved_rollouts:
        key = saved.info.task_name, saved.info.id
        if key not in rows:
            raise OpenFarmError(f"{folder} holds row {key[1]} of {key[0]}, which its arguments do not select.")
        results.append(_result(Rollout(*rows[key], seen[key]), saved))
        seen[key] += 1
    # With --shuffle the rows are not the first ones, so those that a killed run never reached can only be counted.
    asked = select(tasks, settings.num_examples)
    unreached = [row for row in asked if (row[0].info.name, row[1].id) not in seen][: max(len(asked) - len(seen), 0)]
    return make_plan(settings, tasks, [rows[key] for key in seen] + unreached, prompts_hash(tasks)), results


def _read_settings(path: Path) -> RunSettings:
    try:
        saved = _Metadata.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise OpenFarmError(
            f"{path} is not what vf-eval 0.3 or prime eval run writes ({describe_invalid(error)}). "
            "Name the folder that a run printed."
        ) from error
    # An environment from prime's hub is named owner/name@version.
    environment = find_environment(saved.env_id.rpartition("/")[2].partition("@")[0])
    if environment is None:
        raise OpenFarmError(f"{path} is a run of {saved.env_id}. Only these can be read: {', '.join(ENVIRONMENTS)}.")
    return RunSettings(
        environment=environment.id,
        env_args=environment.arguments.check(saved.env_args).model_dump(mode="json"),
        model=saved.model,
        base_url=saved.base_url,
        num_examples=saved.num_examples if saved.num_examples > 0 else None,
        rollouts=saved.rollouts_per_example,
        max_tokens=saved.max_tokens,
        temperature=saved.temperature,
    )


def _tasks_read_by(folder: Path, settings: RunSettings, recorded: dict[str, _Info]) -> Sequence[Task]:
    """Load the tasks on the data that the run read, even if the lock file or a branch has moved on since."""
    env_args = dict(settings.env_args)
    datasets = {(info.dataset_id, info.dataset_revision) for info in recorded.values()}
    # The arguments can name one revision. With several datasets, the pins must still be those of the run.
    if len(datasets) == 1 and not env_args.get("include_mednli"):
        location, env_args["dataset_revision"] = datasets.pop()
        env_args |= {name: location for name in ("dataset_id", "dataset_name") if env_args.get(name)}
    try:
        tasks = load_tasks(settings.environment, env_args)
        for task in tasks:
            if (info := recorded.get(task.info.name)) and info.dataset_revision != task.info.dataset.revision:
                raise task.info.dataset.model_copy(update={"revision": info.dataset_revision}).changed()
    except OpenFarmError as error:
        raise OpenFarmError(f"{folder} was saved by verifiers, so reading it needs its data. {error}") from error
    return tasks


def _result(rollout: Rollout, saved: _SavedRollout) -> Result:
    failure = saved.error_chain or str(saved.error) if saved.error else None
    judge_failed = bool(saved.metrics.get("judge_error"))
    if failure and not judge_failed:
        return rollout.result(status="unfinished" if "UnfinishedReply" in failure else "error", error=failure)
    reply = reply_of(saved.completion, saved.is_truncated)
    usage = Usage(prompt_tokens=round(saved.input_tokens), completion_tokens=round(saved.output_tokens))
    mark = chat_task(rollout.task).mark(rollout.example, reply)
    if judge_failed:
        return unscored(rollout, reply, usage, "judge_error", failure or "The judge failed.")
    # The judge's word survives only in the parts of the reward.
    parts = {name: saved.metrics.get(name, 0.0) for name in rollout.task.reward_weights}
    if rollout.task.info.label_kind.is_free_text and mark.status == "ok":
        grades = dict(zip(parts, rollout.task.info.labels, strict=True))
        mark = replace(mark, prediction=grades[max(parts, key=parts.__getitem__)])
    return marked(rollout, reply, usage, replace(mark, reward_parts=parts, judge_prompt=None))
