"""Turns a user's options into a run's settings, and says which of them a resumed run may change."""

import math
import os
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from data_contracts.errors import OpenFarmError, UsageError, suggest
from data_contracts.support import settings as state
from data_contracts.support.console import say
from evals.environments import ANY_DATASET, ENVIRONMENTS, find_environment, get_environment
from evals.runner.open_model import is_chat_name
from evals.runner.options import RunOptions
from evals.runs.folder import PLAN_FILE, RESULTS_FILE, SUMMARY_FILE, read_plan
from evals.runs.results import ROUTING_ARGS, Result, RunSettings
from evals.tasks.arguments import checked_url
from evals.tasks.hosted_models import DEFAULT_MODEL, default_url, name_at

_FLAGS_BY_SUFFIX = {
    **dict.fromkeys((".csv", ".tsv", ".xlsx", ".jsonl", ".parquet"), "--predictions"),
    **dict.fromkeys((".npz", ".npy"), "--embeddings"),
}
_REFUSED_SAMPLING_ARGS = {
    "model": "Name the model with -m.",
    "messages": "The prompts are the environment's.",
    "stream": "Replies are read whole.",
    "n": "Ask for more replies with -r.",
    **dict.fromkeys(["extra_headers", "extra_query"], "It is saved with the run, and sent only as the request's body."),
}
_AS_WE_SEND = {"n": 1, "stream": False}


def new_settings(options: RunOptions) -> RunSettings:
    environment, env_args = _environment(str(options.environment), options.env_args or {}, options.sample)
    file = options.predictions or options.embeddings
    model = _with_full_path(options.model) or (file.stem if file else DEFAULT_MODEL)
    is_chat = not file and options.model_object is None and is_chat_name(model)
    if is_chat and options.model:
        _refuse_path_as_chat_model(options)
    completed = completed_arguments(environment, env_args)
    warn_of_idle_judge(completed, env_args)
    base_url = checked_url(options.base_url or default_url()) if is_chat else None
    if not is_chat and (options.constrain or options.sampling_args):
        raise UsageError(f"--constrain and -S are for chat models, and {model} is none. Leave them out.")
    _check_training_options(options, is_chat)
    return RunSettings(
        environment=environment,
        env_args=completed,
        model=name_at(base_url, model) if base_url and not options.model else model,
        name=_checked_name(options.name),
        base_url=base_url,
        num_examples=None if options.num_examples == -1 else options.num_examples,
        rollouts=options.rollouts or 1,
        **_sampling_settings(options),
        constrain=options.constrain,
        sample=options.sample,
        predictions=_absolute(options.predictions),
        embeddings=_absolute(options.embeddings),
        encoder_args=options.encoder_args,
        train_on=options.train_on,
        label_map=options.label_map,
    )


def _check_training_options(options: RunOptions, is_chat: bool) -> None:
    if options.encoder_args is not None and not (options.model or "").lower().endswith(".onnx"):
        raise UsageError("--encoder-args is for -m probe/FILE.onnx. Leave it out.")
    if options.label_map is not None and not options.train_on:
        raise UsageError("--label-map renames the labels of --train-on. Name that dataset, or leave the map out.")
    if not all(label is None or isinstance(label, str) for label in (options.label_map or {}).values()):
        raise UsageError('In --label-map each label is text in quotes, or null, as in \'{"Pos": "1"}\'.')
    if options.train_on and is_chat:
        raise UsageError("--train-on needs a model that is fitted here. Name one with -m, such as baseline/features.")


def _refuse_path_as_chat_model(options: RunOptions) -> None:
    """Refuse a run, a file of results or an encoder. A local server may well name a chat model by its path."""
    text = os.path.expanduser(str(options.model))  # noqa: PTH111 (it leaves a name such as ~owner/model alone)
    if not os.path.exists(text):  # noqa: PTH110 (a name may be too long for a path)
        return
    path, name = Path(text), shlex.quote(text)
    command = f"python -m evals.run {shlex.quote(str(options.environment))}"
    folder = path.parent if path.name in (PLAN_FILE, RESULTS_FILE, SUMMARY_FILE) else path
    if (folder / PLAN_FILE).is_file():
        plan = read_plan(folder)
        is_named = not (plan.settings.predictions or plan.settings.embeddings or plan.model_info.kind == "python")
        again = f"{command} -m {shlex.quote(plan.settings.model) if is_named else 'MODEL'}"
        raise UsageError(
            f"{path} is a run, and not a model. To score its model on this dataset, run `{again}`. "
            f"To see its scores, run `python -m evals.report {name}`."
        )
    if path.is_file() and (flag := _FLAGS_BY_SUFFIX.get(path.suffix.lower())):
        raise UsageError(f"{path} is a file, and not a chat model. To score it, run `{command} {flag} {name}`.")
    if (path / "config.json").is_file() and not (options.base_url or _has_chat_template(path)):
        raise UsageError(
            f"{path} is a model's folder. To score it as an encoder, run `{command} -m probe/{name}`. "
            "If a server offers a chat model under this name, name the server with -b."
        )


def _has_chat_template(folder: Path) -> bool:
    tokenizer = folder / "tokenizer_config.json"
    return any(folder.glob("chat_template*")) or (tokenizer.is_file() and b"chat_template" in tokenizer.read_bytes())


def resumed_settings(options: RunOptions, earlier: RunSettings, results: Iterable[Result]) -> RunSettings:
    """Return the earlier run's settings with the new options applied. Refuse a change that would alter a reply."""
    environment, env_args = earlier.environment, options.env_args or {}
    if options.environment:
        environment, env_args = _environment(options.environment, env_args, earlier.sample)
    _refuse_changes({"the environment": earlier.environment}, {"the environment": environment})
    given = {
        "model": options.model if options.model == earlier.model else _with_full_path(options.model),
        **_sampling_settings(options),
        "constrain": options.constrain or None,
        "sample": options.sample or None,
        "encoder_args": options.encoder_args,
        "train_on": options.train_on,
        "label_map": options.label_map,
        "embeddings": _absolute(options.embeddings),
        "predictions": None if earlier.predictions else _absolute(options.predictions),
    }
    _refuse_changes(earlier.model_dump(), {name: value for name, value in given.items() if value is not None})
    env_args = completed_arguments(environment, earlier.env_args | env_args)
    # A misspelt judge can be put right for as long as it has graded nothing.
    has_graded = any(result.scored and result.verdict is not None for result in results)
    free = ROUTING_ARGS if has_graded else (*ROUTING_ARGS, "judge_model")
    _refuse_changes(
        completed_arguments(environment, earlier.env_args), {k: v for k, v in env_args.items() if k not in free}
    )
    if options.rollouts is not None and options.rollouts < earlier.rollouts:
        raise OpenFarmError(f"The run has -r {earlier.rollouts}. A resumed run may only grow.")
    return earlier.model_copy(
        update={
            "env_args": env_args,
            "name": _checked_name(options.name) or earlier.name,
            "base_url": earlier.base_url and checked_url(options.base_url or earlier.base_url),
            "num_examples": {None: earlier.num_examples, -1: None}.get(options.num_examples, options.num_examples),
            "predictions": _absolute(options.predictions) or earlier.predictions,
            "rollouts": options.rollouts or earlier.rollouts,
        }
    )


def warn_of_idle_judge(env_args: Mapping[str, Any], given: Mapping[str, Any]) -> None:
    if env_args.get("judge_mode", "external") != "external" and given.keys() & {"judge_model", "judge_base_url"}:
        say('warning: the judge that you named is not asked unless you add "judge_mode": "external".')


def _with_full_path(model: str | None) -> str | None:
    """Give a local encoder its full path, so that the run can be resumed from any folder."""
    folder = os.path.expanduser((model or "").removeprefix("probe/"))  # noqa: PTH111 (it leaves ~owner/model alone)
    is_local = model and model.startswith("probe/") and os.path.exists(folder)  # noqa: PTH110 (a name may be too long)
    return f"probe/{os.path.abspath(folder)}" if is_local else model  # noqa: PTH100 (a link keeps its own name)


def _checked_name(name: str | None) -> str | None:
    if name is not None and not name.strip():
        raise UsageError("--name is empty. Give the run a name, or leave the flag out.")
    return name and " ".join(name.split())


def _absolute(path: Path | None) -> str | None:
    return str(path.absolute()) if path else None


def _refuse_changes(before: dict[str, Any], after: dict[str, Any]) -> None:
    changes = [f"{name} from {before[name]!r} to {value!r}" for name, value in after.items() if value != before[name]]
    if changes:
        raise OpenFarmError(
            f"Resuming would change {', and '.join(changes)}, and so mix unlike results. "
            "Leave the change out, or start a new run."
        )


def completed_arguments(environment: str, env_args: dict[str, Any]) -> dict[str, Any]:
    return get_environment(environment).arguments.check(env_args).model_dump(mode="json")


def _environment(name: str, env_args: dict[str, Any], sample: bool) -> tuple[str, dict[str, Any]]:
    """Return the environment and its arguments. A dataset's name stands for `openfarm-dataset` on that dataset."""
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


def _sampling_settings(options: RunOptions) -> dict[str, Any]:
    """Read `-S` as `vf-eval` does: its keys override -t and -T, and those of `extra_body` join the others."""
    given = dict(options.sampling_args or {})
    if not isinstance(extra_body := given.pop("extra_body", None) or {}, dict):
        raise UsageError("In -S, extra_body must be a JSON object.")
    given |= extra_body
    for name, remedy in _REFUSED_SAMPLING_ARGS.items():
        if given.get(name) not in (None, _AS_WE_SEND.get(name)):
            raise UsageError(f"-S cannot set {name}. {remedy}")
    if options.constrain and "response_format" in given:
        raise UsageError("--constrain sets response_format. Leave out one of the two.")
    max_tokens = given.pop("max_tokens", None if given.get("max_completion_tokens") else options.max_tokens)
    temperature = given.pop("temperature", options.temperature)
    if max_tokens is not None and not (type(max_tokens) is int and max_tokens >= 1):
        raise UsageError(f"max_tokens needs a whole number from 1 up, not {max_tokens!r}.")
    if temperature is not None and not (type(temperature) in (int, float) and 0 <= temperature < math.inf):
        raise UsageError(f"temperature needs a number from 0 up, not {temperature!r}.")
    others = {name: value for name, value in given.items() if value is not None}
    return {"max_tokens": max_tokens, "temperature": temperature, "sampling_args": others or None}
