"""Decides which published revisions a package reads, and checks them on the Hub."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from data_contracts.catalog import CONTRACTS
from data_contracts.errors import Command, Flag, OpenFarmError, UsageError, suggest
from data_contracts.releases import hub
from data_contracts.releases.lock import Pin, read_pins
from data_contracts.releases.references import open_pinned
from data_contracts.releases.release import Release
from data_contracts.support import settings
from data_contracts.support.console import say
from evals.environments import ANY_DATASET, ENVIRONMENTS, Environment, load_tasks
from evals.environments.bioacoustics import DATASET_OF
from evals.environments.medsts_pairs import BIOSSES, MEDNLI
from evals.environments.simpleqa import SIMPLEQA

_RELEASES = {"bioacoustics": [*dict.fromkeys(DATASET_OF.values())], "dog": ["dog_pain"], "horse": ["horse_grimace"]}
_TEXTS = {"medsts": [BIOSSES, MEDNLI], "simpleqa": [SIMPLEQA]}


@dataclass
class Package:
    name: str
    summary: str
    environment: Environment
    defaults: dict[str, Any] = field(default_factory=dict)
    """The package fills in these arguments."""
    needed: dict[str, Any] = field(default_factory=dict)
    """Its user must give arguments like these, where the default task is not published."""
    pins: dict[str, Pin] = field(default_factory=dict)
    sources: dict[str, tuple[str | None, str | None]] = field(default_factory=dict)
    """This gives each dataset's repository and commit. With no commit, the latest is read."""
    releases: list[Release] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def module(self) -> str:
        return self.name.replace("-", "_")

    def reward_weights(self) -> Mapping[str, float]:
        """Return the default weights, with the judge's. The text environments tell theirs without their data."""
        judged = {"judge_mode": "self"} if "judge_mode" in self.environment.arguments.model_fields else {}
        tasks = load_tasks(self.environment.id, self.defaults | self.needed | judged, sample=not self.releases)
        return tasks[0].reward_weights


def plan_package(name: str) -> Package:
    pins = read_pins(settings.lock_path())
    package = _named(name, pins)
    published = {dataset: pin for dataset, pin in pins.items() if pin.repo}
    if texts := _TEXTS.get(package.environment.module):
        package.pins = {text.name: published[text.name] for text in texts if text.name in published}
        package.sources = {text.name: (text.repo, text.commit) for text in texts}
    else:
        _add_releases(package, _RELEASES.get(package.environment.module, [name]), published)
    for dataset, pin in package.pins.items():
        package.sources[dataset] = pin.repo, pin.commit
        if not hub.look_up(str(pin.repo), pin.commit)[1]:
            package.warnings.append(f"{pin.repo} is private, so the package needs an HF_TOKEN that may read it.")
    for warning in package.warnings:
        say(f"warning: {warning}")
    return package


def _named(name: str, pins: Mapping[str, Pin]) -> Package:
    environments = {id: environment for id, environment in ENVIRONMENTS.items() if id != ANY_DATASET}
    for id, environment in environments.items():
        if name in (id, id.replace("-", "_")):
            return Package(id, environment.summary, environment)
    if name.replace("_", "-") == ANY_DATASET:
        raise UsageError(f"{ANY_DATASET} has no data of its own. Give your dataset's name in its place.")
    if name not in pins and name not in CONTRACTS:
        known = [*environments, *pins]
        raise UsageError(f"{name!r} is no environment, nor a dataset in {settings.lock_path()}. {suggest(name, known)}")
    package_name = f"{ANY_DATASET}-{name.replace('_', '-').rstrip('-')}"
    return Package(
        package_name, f"The tasks of the dataset {name}", ENVIRONMENTS[ANY_DATASET], defaults={"dataset_id": name}
    )


def _add_releases(package: Package, datasets: list[str], published: Mapping[str, Pin]) -> None:
    package.pins = {name: published[name] for name in datasets if name in published}
    missing = [name for name in datasets if name not in published]
    if not package.pins:
        commands = (Command("publish", name, (Flag("--repo", "OWNER/NAME"),)) for name in missing)
        raise OpenFarmError(
            f"A package reads its data from the Hub, and {settings.lock_path()} names no published release of "
            f"{', '.join(missing)}. Build {'one' if missing[1:] else 'it'} if you have not, then run:",
            *(part for command in commands for part in ("\n  ", command)),
        )
    package.releases = [open_pinned(name) for name in package.pins]
    package.warnings += [warning for release in package.releases for warning in release.warnings]
    if missing:
        package.warnings.append(f"The package refuses the tasks of the unpublished datasets: {', '.join(missing)}.")
    if datasets[0] in missing:
        package.needed = {"task": package.releases[0].contract.main_task.name}
        package.warnings.append('The default task is among those, so each run must name a "task".')
