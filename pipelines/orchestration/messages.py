"""Messages and failures. The stages word them for the command line, and the UI gets them with its own settings."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import dagster as dg

from data_contracts.errors import OpenFarmError
from data_contracts.support.console import describe_failure, printable, say

# A flag's place in the Launchpad, and its key there.
SETTINGS = {
    "--sample": ("ops.{name}__source", "sample: true"),
    "--allow-unverified": ("ops.{name}__source", "allow_unverified: true"),
    "--extend": ("ops.{name}__splits", "extend"),
    "--update-lock": ("ops.{name}__release", "update_lock: true"),
    "--repo": ("ops.{name}__published", "repo"),
    "--public": ("ops.{name}__published", "public: true"),
    "--tag": ("ops.{name}__published", "tag"),
    "--allow": ("ops.{name}__published", "allow"),
    "--dry-run": ("ops.{name}__published", "dry_run: true"),
    "--source-dir": ("resources.repositories", "source_dir"),
    "--workers": ("resources.compute", "workers"),
    "--dask": ("resources.compute", "dask_address"),
    "--namespace": ("resources.hub", "namespace"),
}
_RELEASE_FOLDER = r"(?:/|[A-Z]:\\)[^`\n]*?[0-9a-f]{64}"  # it may hold spaces
# What follows a flag is its value only if it cannot be the sentence's next word.
_VALUE = rf"synthetic|unverified|moved-groups|\w+=[\w.]*\w|{_RELEASE_FOLDER}|[^\s`]*[/\\][^\s`]*[^\s`.,;)]"
_FLAG = rf"(?<![\w/\\.-])(?P<quote>`)?(?P<flag>--[a-z-]+)(?![\w/\\-]|\.\w)(?: (?P<value>{_VALUE}))?(?(quote)`)"
_COMMAND = r"`python -m (?P<program>[\w.]+) (?P<command>[^\s`]+)(?P<rest>[^`]*)`"


def in_ui_terms(message: str, name: str) -> str:
    """With the settings, job and assets of the dataset `name` in place of flags and commands."""

    def setting(match: re.Match[str]) -> str:
        flag, value = match["flag"], match["value"]
        if flag == "--set":
            key = f"`{value.replace('=', ': ')}`" if value else "the recipe's keys"
            return f"{key} (Launchpad: ops.{name}__media or ops.{name}__splits)"
        if flag not in SETTINGS:
            return match[0]
        place, key = SETTINGS[flag]
        if value:
            key += f": [{value}]" if flag == "--allow" else f": {value}"
        return f"`{key}` (Launchpad: {place.format(name=name)})"

    def translate(match: re.Match[str]) -> str:
        if match["flag"]:
            return setting(match)
        ways = {"build": f"the job build_{name}", "publish": f"the asset {name}/published"}
        if match["program"] != "pipelines" or match["command"] not in ways:
            return match[0]  # a command that the UI does not have
        settings = " and ".join(map(setting, re.finditer(_FLAG, match["rest"])))
        return ways[match["command"]] + (f" with {settings}" if settings else "")

    return re.sub(f"{_COMMAND}|{_FLAG}", translate, message).replace("run the command again", "launch the run again")


class StepFailed(dg.Failure):
    def __init__(self, message: str, name: str) -> None:
        super().__init__(printable(in_ui_terms(message, name)), allow_retries=False)
        self.for_command_line = message


@contextmanager
def expected_failures(name: str) -> Iterator[None]:
    try:
        yield
    except (OpenFarmError, OSError) as error:
        raise StepFailed(describe_failure(error), name) from None


def log(context: dg.AssetExecutionContext, message: str) -> None:
    """To the terminal and to the run's log."""
    name = context.asset_key.path[0]
    say(f"{name}: {message}")
    context.log.info(printable(in_ui_terms(message, name)))


def warn(context: dg.AssetExecutionContext, warnings: Iterable[str]) -> None:
    for warning in warnings:
        say(f"warning: {warning}")
        context.log.warning(printable(in_ui_terms(warning, context.asset_key.path[0])))
