"""Computes the versions of code and data by which Dagster tells whether an asset is Unsynced."""

import json
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from data_contracts.errors import OpenFarmError
from data_contracts.releases.manifest import Drop
from data_contracts.support.code_digest import code_digest
from data_contracts.support.files import sha256
from pipelines.core.member import content_digest
from pipelines.core.record import Record
from pipelines.intake.config import read_config
from pipelines.origins.origin import SourceFiles
from pipelines.sources.source import Source
from pipelines.stages.records import Parsed

_CODE = {
    "source": ("pipelines.stages.source", "pipelines.origins", "pipelines.intake", "pipelines.sources"),
    "records": (
        "pipelines.stages.records",
        "pipelines.intake",
        "pipelines.sources",
        "data_contracts.catalog",
        "data_contracts.tables",
    ),
    "media": ("pipelines.stages.media", "pipelines.leakage.near_copies", "data_contracts.media"),
    "splits": ("pipelines.stages.splits", "pipelines.leakage"),
    "release": ("pipelines.stages.release", "pipelines.leakage", "data_contracts.releases"),
    "scores": ("evals", "data_contracts.media"),
}
_LIBRARIES = ("numpy", "scipy", "scikit-learn", "librosa", "soundfile", "pillow", "pyarrow", "datasets", "pyyaml")
_SHARED_CODE = ("pipelines.core", "data_contracts.contract", "data_contracts.columns")
_MEMBER_PLACE = {"size", "file", "inner"}
_RECORD_PLACES = {"__all__": {"media": _MEMBER_PLACE, "spectrogram": _MEMBER_PLACE}}


@dataclass(frozen=True)
class CheckedSource:
    """Holds the result of the source stage, with the data version that it had then."""

    files: SourceFiles
    version: str


def code_versions(source: Source, toml: Path | None) -> dict[str, str]:
    """Return for each stage a hash of its code, and of the dataset's settings that bear on it or an earlier stage."""
    media, splits = source.recipe.media_settings(source.contract.medium), source.recipe.split_settings()
    described = read_config(toml).model_dump(mode="json", exclude={*media, *splits, "extend"}) if toml else None
    added = {"source": described, "media": media, "splits": [splits, source.extend]}
    settings, versions = [], {}
    for stage, code in _CODE.items():
        settings.append(added.get(stage))
        versions[stage] = digest([settings, code_digest(*code, *_SHARED_CODE)])[:12]
    return versions | {"published": published_code_version()}


def published_code_version() -> str:
    return code_digest("pipelines.stages.published")[:12]


@cache
def installation_version() -> str:
    """Hash all our code and the versions of the libraries that compute or write, as a key for stored results."""
    libraries = list(map(version, _LIBRARIES))
    return digest([libraries, code_digest("data_contracts", "pipelines", "evals")])[:12]


def of_source(source: Source, files: SourceFiles) -> str:
    content: list[object] = [content_digest(files.members), files.verified, files.synthetic]
    if source.origin.local_names is not None:  # a user's table is not among the files
        rows = TypeAdapter(list[Record | Drop]).dump_json(list(source.parse(files.members)), exclude=_RECORD_PLACES)
        content += [sha256(rows), source.contract.model_dump(mode="json"), sorted(source.links)]
    return digest(content)


def require_unchanged(source: Source, checked: CheckedSource) -> None:
    """Refuse to go on if the user's table or files have changed since the source stage."""
    if (names := source.origin.local_names) is None:
        return
    if (
        names != {member.name for member in checked.files.members}
        or of_source(source, checked.files) != checked.version
    ):
        raise OpenFarmError(
            f"{source.name}/source is stale: the dataset's table or files have changed since it was made. "
            f"Materialize it and what follows, or launch the job build_{source.name}."
        )


def of_records(parsed: Parsed) -> str:
    return sha256(TypeAdapter(Parsed).dump_json(parsed, exclude={"records": _RECORD_PLACES, "draft": {"warnings"}}))


def of_scores(tasks: dict[str, dict[str, Any]]) -> str:
    return digest({name: task | {"dataset": task["dataset"]["release"]} for name, task in tasks.items()})


def digest(content: object) -> str:
    return sha256(json.dumps(content, sort_keys=True))
