"""Sends messages and failures to the terminal and to Dagster's UI, each in the words that fit it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import dagster as dg

from data_contracts.errors import Command, Flag, Message, OpenFarmError, as_text
from data_contracts.support.console import describe_failure, printable, say

# Each flag's place in the Launchpad, and its key there.
SETTINGS = {
    "--sample": ("ops.{dataset}__source", "sample: true"),
    "--allow-unverified": ("ops.{dataset}__source", "allow_unverified: true"),
    "--extend": ("ops.{dataset}__splits", "extend"),
    "--update-lock": ("ops.{dataset}__release", "update_lock: true"),
    "--repo": ("ops.{dataset}__published", "repo"),
    "--public": ("ops.{dataset}__published", "public: true"),
    "--allow": ("ops.{dataset}__published", "allow"),
    "--source-dir": ("resources.repositories", "source_dir"),
    "--workers": ("resources.compute", "workers"),
    "--dask": ("resources.compute", "dask_address"),
    "--namespace": ("resources.hub", "namespace"),
}


def in_ui_terms(message: Message, dataset: str) -> str:
    """Return a message with the dataset's settings, job and assets in place of flags and commands."""

    def word(part: str | Flag | Command) -> str:
        if isinstance(part, Flag):
            place, key = SETTINGS[part.name]
            if part.value:
                key += f": [{part.value}]" if part.name == "--allow" else f": {part.value}"
            return f"`{key}` (Launchpad: {place.format(dataset=dataset)})"
        if isinstance(part, Command):
            way = f"the job build_{dataset}" if part.name == "build" else f"the asset {dataset}/published"
            return f"{way} with {' and '.join(map(word, part.flags))}" if part.flags else way
        return part.replace("run the command again", "launch the run again")

    return "".join(map(word, message))


class StepFailed(dg.Failure):
    def __init__(self, message: Message, dataset: str) -> None:
        super().__init__(printable(in_ui_terms(message, dataset)), allow_retries=False)
        self.message = message


@contextmanager
def expected_failures(dataset: str) -> Iterator[None]:
    """Turn an expected error into a failure that the UI shows with no traceback."""
    try:
        yield
    except OpenFarmError as error:
        raise StepFailed(error.args, dataset) from None
    except OSError as error:
        raise StepFailed((describe_failure(error),), dataset) from None


def log(context: dg.AssetExecutionContext, *message: str | Flag) -> None:
    dataset = context.asset_key.path[0]
    say(f"{dataset}: {as_text(message)}")
    context.log.info(printable(in_ui_terms(message, dataset)))


def warn(context: dg.AssetExecutionContext, warnings: Iterable[str | Message]) -> None:
    for warning in warnings:
        message = (warning,) if isinstance(warning, str) else warning
        say(f"warning: {as_text(message)}")
        context.log.warning(printable(in_ui_terms(message, context.asset_key.path[0])))
