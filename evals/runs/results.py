"""Defines a run's settings, and the result that it records for each row and rollout."""

import re
from typing import Any, Literal

from pydantic import Field

from data_contracts.support.stored import Frozen
from evals.tasks.hosted_models import needed_with_temperature
from evals.tasks.task import TaskInfo

Status = Literal["ok", "invalid", "truncated", "abstained", "unfinished", "error", "judge_error"]
UNSCORED: tuple[Status, ...] = ("unfinished", "error", "judge_error")
ROUTING_ARGS = ("judge_base_url", "judge_api_key_var", "allow_remote_mednli")
"""These arguments say how to reach a model, and alter no reply."""


class Usage(Frozen):
    prompt_tokens: int = 0
    completion_tokens: int = 0


class Result(Frozen):
    """A result is one line of `results.jsonl`."""

    task: str
    id: str
    group_id: str
    rollout: int
    status: Status
    target: str
    prediction: str | None = None
    """If the status is `ok`, this is one of the task's labels, or a judge's grade."""
    scores: dict[str, float] | None = None
    """This holds a probability for each label, unless the model gives only a label."""
    completion: str | None = None
    reasoning: str | None = None
    reward: float | None = None
    metrics: dict[str, float] = Field(default_factory=dict)
    usage: Usage = Usage()
    judge_usage: Usage | None = None
    facet: str | None = None
    target_value: float | None = None
    animal: str | None = None
    site: str | None = None
    ladder: dict[str, str] = Field(default_factory=dict)
    """These are a fitted model's answers with rows, animals, groups and sites held out."""
    verdict: str | None = None
    """This is the judge's whole reply."""
    error: str | None = None

    @property
    def scored(self) -> bool:
        return self.status not in UNSCORED

    @property
    def key(self) -> tuple[str, str, int]:
        return self.task, self.id, self.rollout


class RunSettings(Frozen):
    environment: str
    env_args: dict[str, Any]
    model: str
    name: str | None = None
    base_url: str | None = None
    num_examples: int | None = None
    rollouts: int = 1
    max_tokens: int | None = None
    temperature: float | None = None
    sample: bool = False
    predictions: str | None = None
    embeddings: str | None = None
    encoder_args: dict[str, Any] | None = None
    train_on: str | None = None
    label_map: dict[str, str | None] | None = None
    constrain: bool = False
    sampling_args: dict[str, Any] | None = None
    """These come from `-S`, without `max_tokens` and `temperature`."""

    @property
    def title(self) -> str:
        """Return what tables and figures call the run. By default that is its model, and a local encoder's folder."""
        if self.name or not self.model.startswith("probe/"):
            return self.name or self.model
        encoder = self.model.removeprefix("probe/")
        return re.sub(r"@[0-9a-f]{40}$", "", self.model) if "/" in encoder else encoder

    @property
    def sampling(self) -> dict[str, Any]:
        needed = {} if self.temperature is None else needed_with_temperature(self.model)
        return {"max_tokens": self.max_tokens, "temperature": self.temperature, **needed, **(self.sampling_args or {})}


class ProbeChoice(Frozen):
    """A probe chose this layer and strength on the training rows of one fold."""

    task: str
    rung: str
    fold: str
    layer: int
    alpha: float


class Permutation(Frozen):
    p_value: float
    statistic: float = Field(description="The value of `metric` with the true labels")
    metric: Literal["auc", "within_animal_auc"]
    permutations: int
    rows: int
    refitted: bool = Field(description="Whether a linear discriminant on the model's features was fitted to each")


WhyUntested = str
"""This clause says why a test cannot be had, and follows the word "because"."""


class ModelInfo(Frozen):
    kind: str
    """This is `chat`, `predictions`, `python`, or the prefix in `-m`, such as `baseline` or `probe`."""
    revision: str | None = None
    """This is the commit of an encoder, or the hash of its folder or of a file of results."""
    is_fitted: bool = False
    """This is true if the run itself fitted the model, on training rows alone."""
    choices: tuple[ProbeChoice, ...] = ()
    permutation_tests: dict[str, Permutation | WhyUntested] = Field(default_factory=dict)
    """The test of a cross-validated model needs its features, so the run keeps the outcome for each task."""
    warnings: tuple[str, ...] = ()


class RunPlan(Frozen):
    """This is `run.json`. It is written before the first request, so that a killed run can be resumed and reported."""

    format_version: int = 3
    package_version: str
    library_versions: dict[str, str] = Field(default_factory=dict)
    settings: RunSettings
    model: ModelInfo | None = None
    """Runs of format 1, and runs that `verifiers` saved, do not record the model."""
    prompts_sha256: str
    """This is empty for a model that gets no prompt."""
    tasks: tuple[TaskInfo, ...]
    rows: dict[str, int]
    """The run asks for this many rows of each task."""
    rescored_from: str | None = None

    @property
    def model_info(self) -> ModelInfo:
        """Return the model's record. Runs without one had only baselines and chat models to choose from."""
        is_baseline = self.settings.model.startswith("baseline/")
        return self.model or ModelInfo(kind="baseline" if is_baseline else "chat", is_fitted=is_baseline)

    def is_cross_validated(self, info: TaskInfo) -> bool:
        """Return whether each fold was answered from a fit on the others. A file of predictions is taken to be."""
        return info.uses_folds and (self.model_info.is_fitted or self.model_info.kind == "predictions")
