"""What the assets share: their outputs as files, configuration, messages and failures."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import dagster as dg
from pydantic import TypeAdapter, ValidationError

from data_contracts.contract import Value
from data_contracts.errors import OpenFarmError
from data_contracts.support.console import describe_failure, say
from data_contracts.support.files import write_atomically
from pipelines.core.home import Home
from pipelines.core.recipe import Recipe

Output = TypeVar("Output")


def run_folder(home: Home, run_id: str) -> Path:
    """Each run has its own, so that two builds can share a home."""
    return home.work / run_id


def save_output(context: dg.AssetExecutionContext, home: Home, output: object) -> Path:
    path = run_folder(home, context.run.run_id) / f"{'.'.join(context.asset_key.path)}.json"
    write_atomically(path, TypeAdapter(type(output)).dump_json(output), durable=False)
    return path


def load_input(path: Path, kind: type[Output]) -> Output:
    try:
        return TypeAdapter(kind).validate_json(path.read_bytes())
    except (FileNotFoundError, ValidationError) as error:
        raise OpenFarmError(f"{path} is gone or damaged. Materialize the earlier assets again.") from error


def recipe_fields(defaults: Mapping[str, Value]) -> dict[str, dg.Field]:
    types = {"excerpt_seconds": float}
    return {
        key: dg.Field(
            types.get(key, type(value)), default_value=value, description=Recipe.model_fields[key].description
        )
        for key, value in defaults.items()
    }


def config_of(context: dg.AssetExecutionContext) -> dict[str, Any]:
    return dict(context.op_execution_context.op_config)


def flag(description: str) -> dg.Field:
    return dg.Field(bool, default_value=False, description=description)


def log(context: dg.AssetExecutionContext, message: str | None, *, warning: bool = False) -> None:
    """To the terminal and to the run's log."""
    if message:
        say(f"warning: {message}" if warning else f"{context.asset_key.path[0]}: {message}")
        (context.log.warning if warning else context.log.info)(message)


@contextmanager
def expected_failures() -> Iterator[None]:
    """Show our own message in the UI, and hand it to the command line."""
    try:
        yield
    except (OpenFarmError, OSError) as error:
        raise dg.Failure(describe_failure(error), allow_retries=False) from None
