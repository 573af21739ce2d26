"""Holds what a user asks of a run, from the command line or from Python."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class RunOptions:
    """An option that is None takes its default in a new run, and its earlier value in a resumed one."""

    environment: str | None = None
    env_args: dict[str, Any] | None = None
    sample: bool = False
    num_examples: int | None = None
    rollouts: int | None = None

    model: str | None = None
    name: str | None = None
    model_object: object = None
    predictions: Path | None = None
    embeddings: Path | None = None
    encoder_args: dict[str, Any] | None = None
    train_on: str | None = None
    label_map: dict[str, Any] | None = None

    base_url: str | None = None
    api_key_var: str | None = None
    max_tokens: int | None = None
    temperature: float | None = None
    sampling_args: dict[str, Any] | None = None
    constrain: bool = False
    max_concurrent: int = 32
    retries: int = 3
    timeout: float = 600

    output: Path | None = None
    resume: Path | None = None
    rescore: Path | None = None
    dry_run: bool = False
    yes: bool = False
