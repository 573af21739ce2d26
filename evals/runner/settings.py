"""From a command line to a run's settings, and which of them a resumed run may change."""

from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from data_contracts.errors import OpenFarmError, UsageError, suggest
from data_contracts.support import settings as state
from data_contracts.support.console import say
from evals.environments import ANY_DATASET, ENVIRONMENTS, find_environment, get_environment
from evals.models.baselines import BASELINES
from evals.models.endpoints import default_url
from evals.runs.results import ROUTING_ARGS, Result, RunSettings
from evals.tasks.arguments import checked_url

DEFAULT_MODEL = "openai/gpt-4.1-mini"


def new_settings(flags: Namespace) -> RunSettings:
    environment, env_args = _environment(flags.environment, flags.env_args or {}, flags.sample)
    model = flags.model or DEFAULT_MODEL
    if model.startswith("baseline/") and model not in BASELINES:
        raise UsageError(f"There is no {model}. {suggest(model, BASELINES)}")
    completed = _completed(environment, env_args)
    if completed.get("judge_mode", "external") != "external" and env_args.keys() & {"judge_model", "judge_base_url"}:
        say('warning: the judge that you named is not asked unless you add "judge_mode": "external".')
    return RunSettings(
        environment=environment,
        env_args=completed,
        model=model,
        base_url=None if model in BASELINES else checked_url(flags.base_url or default_url()),
        num_examples=None if flags.num_examples == -1 else flags.num_examples,
        rollouts=flags.rollouts or 1,
        max_tokens=flags.max_tokens,
        temperature=flags.temperature,
        sample=flags.sample,
    )


def resumed_settings(flags: Namespace, earlier: RunSettings, results: Iterable[Result]) -> RunSettings:
    """The earlier run's settings, with what the flags give anew. A change that would alter a reply is refused."""
    environment, env_args = earlier.environment, flags.env_args or {}
    if flags.environment:
        environment, env_args = _environment(flags.environment, env_args, earlier.sample)
    _refuse_changes({"the environment": earlier.environment}, {"the environment": environment})
    given = {
        "model": flags.model,
        "max_tokens": flags.max_tokens,
        "temperature": flags.temperature,
        "sample": flags.sample or None,
    }
    _refuse_changes(earlier.model_dump(), {name: value for name, value in given.items() if value is not None})
    env_args = _completed(environment, earlier.env_args | env_args)
    # A misspelt judge can be put right for as long as it has graded nothing.
    has_graded = any(result.scored and result.verdict is not None for result in results)
    free = ROUTING_ARGS if has_graded else (*ROUTING_ARGS, "judge_model")
    _refuse_changes(_completed(environment, earlier.env_args), {k: v for k, v in env_args.items() if k not in free})
    if flags.rollouts is not None and flags.rollouts < earlier.rollouts:
        raise OpenFarmError(f"The run has -r {earlier.rollouts}. A resumed run may only grow.")
    return earlier.model_copy(
        update={
            "env_args": env_args,
            "base_url": earlier.base_url and checked_url(flags.base_url or earlier.base_url),
            "num_examples": {None: earlier.num_examples, -1: None}.get(flags.num_examples, flags.num_examples),
            "rollouts": flags.rollouts or earlier.rollouts,
        }
    )


def _refuse_changes(before: dict[str, Any], after: dict[str, Any]) -> None:
    changes = [f"{name} from {before[name]!r} to {value!r}" for name, value in after.items() if value != before[name]]
    if changes:
        raise OpenFarmError(
            f"Resuming would change {', and '.join(changes)}, and so mix unlike results. "
            "Leave the change out, or start a new run."
        )


def _completed(environment: str, env_args: dict[str, Any]) -> dict[str, Any]:
    return get_environment(environment).arguments.check(env_args).model_dump(mode="json")


def _environment(name: str, env_args: dict[str, Any], sample: bool) -> tuple[str, dict[str, Any]]:
    """An environment's id, or else a dataset, which is short for the environment that scores any release."""
    if environment := find_environment(name):
        return environment.id, env_args
    from data_contracts.catalog import CONTRACTS
    from data_contracts.releases.lock import read_pins

    known = [*ENVIRONMENTS, *read_pins(state.lock_path(sample=sample)), *CONTRACTS]
    if name.partition("@")[0] not in known and "/" not in name and not (name and Path(name).is_dir()):
        raise UsageError(f"{name!r} is no environment, folder or dataset in the lock file. {suggest(name, known)}")
    if env_args.get("dataset_id", name) != name:
        raise UsageError(f"{name} and dataset_id name two datasets. Give only one.")
    return ANY_DATASET, env_args | {"dataset_id": name}
