"""Starts a run from Python."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any


def evaluate(
    environment: str | os.PathLike[str],
    model: object,
    arguments: Mapping[str, Any] | None = None,
    output: str | os.PathLike[str] | None = None,
    *,
    name: str | None = None,
    num_examples: int | None = None,
    sample: bool = False,
    base_url: str | None = None,
    api_key_var: str | None = None,
    sampling_args: Mapping[str, Any] | None = None,
    constrain: bool = False,
    train_on: str | os.PathLike[str] | None = None,
    label_map: Mapping[str, str | None] | None = None,
) -> dict[str, Any]:
    """Score a model, write the run's folder, and return its `summary.json`.

    `environment`, `arguments` and the keywords are those of `python -m evals.run`. `model` is anything that `-m` takes,
    or an object with `predict(inputs)`, with `fit(inputs, labels)` as well, or with `embed(inputs)`. `name` is what
    reports call the run. Check the summary's `complete`: failed requests raise only if no row was scored.
    """
    from data_contracts.errors import OpenFarmError, UsageError
    from evals.report.page import write_run_page
    from evals.runner.options import RunOptions
    from evals.runner.session import run

    if model is None or model == "" or (num_examples is not None and num_examples < 1):
        raise UsageError("evaluate needs a model, and num_examples from 1 or None for all.")
    options = RunOptions(
        environment=os.fspath(environment),
        env_args=dict(arguments or {}),
        sample=sample,
        num_examples=num_examples,
        model=model if isinstance(model, str) else name or type(model).__name__,
        name=name if isinstance(model, str) else None,
        model_object=None if isinstance(model, str) else model,
        base_url=base_url,
        api_key_var=api_key_var,
        sampling_args=dict(sampling_args or {}),
        constrain=constrain,
        train_on=None if train_on is None else os.fspath(train_on),
        label_map=None if label_map is None else dict(label_map),
        output=None if output is None else Path(output).expanduser(),
    )
    finished = run(options, write_run_page)
    assert finished is not None
    if not any(result.scored for result in finished.results):
        errors = (result.error for result in finished.results)
        raise OpenFarmError(f"No row was scored. {next(errors, 'The run was interrupted.')}")
    summary: dict[str, Any] = json.loads(finished.summary.model_dump_json())
    return summary
