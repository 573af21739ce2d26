"""What Dagster compares to tell whether an asset is Unsynced. No version depends on a path, a run or the time."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import fields
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from data_contracts.releases.manifest import Drop
from data_contracts.support.code_digest import code_digest
from data_contracts.support.files import sha256
from pipelines.core.draft import Draft, Item
from pipelines.core.member import Member, content_digest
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
_MEMBER_PLACE = {field.name for field in fields(Member)} - {"name", "sha256"}
_RECORD_PLACES = {"media": _MEMBER_PLACE, "spectrogram": _MEMBER_PLACE}


def code_versions(source: Source, toml: Path | None) -> dict[str, str]:
    """By stage: of its code, and of the dataset's own settings that bear on it or on an earlier stage."""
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
    """Of all our code and the libraries that compute or write. A stored result is used again only under the same."""
    libraries = list(map(version, _LIBRARIES))
    return digest([libraries, code_digest("data_contracts", "pipelines", "evals")])[:12]


def of_source(source: Source, files: SourceFiles) -> str:
    content: list[object] = [content_digest(files.members), files.verified, files.synthetic]
    if source.origin.local_names is not None:  # a user's table is not among the files
        rows = list(source.parse(files.members))
        content += [
            _of_rows(Record | Drop, rows, _RECORD_PLACES),
            source.contract.model_dump(mode="json"),
            sorted(source.links),
        ]
    return digest(content)


def of_records(parsed: Parsed) -> str:
    return digest([of_draft(parsed.draft), _of_rows(Record, parsed.records, _RECORD_PLACES)])


def of_draft(draft: Draft) -> str:
    rest = TypeAdapter(Draft).dump_python(draft, mode="json", exclude={"warnings", "items", "splits"})
    splits = {split: _of_rows(Item, items) for split, items in draft.splits.items()}
    return digest([rest, _of_rows(Item, draft.items), splits])


def of_scores(tasks: dict[str, dict[str, Any]]) -> str:
    return digest({name: task | {"dataset": task["dataset"]["release"]} for name, task in tasks.items()})


def digest(content: object) -> str:
    return sha256(json.dumps(content, sort_keys=True))


def _of_rows(kind: Any, rows: Sequence[object], exclude: dict[str, set[str]] | None = None) -> str:
    """Row by row, as the JSON of them all would be the peak of a large build's memory."""
    adapter, hashed = TypeAdapter(kind), hashlib.sha256()
    for row in rows:
        hashed.update(json.dumps(adapter.dump_python(row, mode="json", exclude=exclude), sort_keys=True).encode())
    return hashed.hexdigest()
