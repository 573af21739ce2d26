"""The assets store their own files. A materialization says where, and the next asset reads it from there."""

from pathlib import Path
from typing import TypeVar, cast

import dagster as dg
from pydantic import TypeAdapter, ValidationError

from data_contracts.errors import OpenFarmError
from data_contracts.support.files import atomic_file
from pipelines.core.draft import Draft
from pipelines.core.home import Home
from pipelines.orchestration.draft_lines import draft_lines, read_draft
from pipelines.orchestration.graph import asset_key, earlier_stages

Output = TypeVar("Output")
DATA_VERSION_TAG = "dagster/data_version"


def run_folder(home: Home, run_id: str) -> Path:
    """Each run has its own, so that two builds can share a home."""
    return home.work / run_id


def save_output(context: dg.AssetExecutionContext, home: Home, output: object) -> Path:
    path = run_folder(home, context.run.run_id) / f"{'.'.join(context.asset_key.path)}.jsonl"
    with atomic_file(path, durable=False) as file:
        file.writelines(
            draft_lines(output) if isinstance(output, Draft) else [TypeAdapter(type(output)).dump_json(output)]
        )
    return path


def load_input(path: Path, kind: type[Output]) -> Output:
    try:
        with path.open("rb") as file:
            return cast(Output, read_draft(file)) if kind is Draft else TypeAdapter(kind).validate_json(file.read())
    except ValidationError as error:
        raise OpenFarmError(f"{path} is damaged. Materialize the earlier assets again.") from error


def stored_path(materialization: dg.AssetMaterialization) -> Path | None:
    paths = (value.path for value in materialization.metadata.values() if isinstance(value, dg.PathMetadataValue))
    return next((Path(path) for path in paths if path), None)


def latest(instance: dg.DagsterInstance, key: dg.AssetKey) -> dg.AssetMaterialization | None:
    event = instance.get_latest_materialization_event(key)
    return event.asset_materialization if event else None


def made_in_this_run(context: dg.AssetExecutionContext, key: dg.AssetKey) -> dg.AssetMaterialization | None:
    made = context.instance.get_records_for_run(context.run.run_id, of_type=dg.DagsterEventType.ASSET_MATERIALIZATION)
    return next((record.asset_materialization for record in made.records if record.asset_key == key), None)


def find_input(context: dg.AssetExecutionContext, home: Home, code_versions: dict[str, str]) -> Path:
    """What the stage before stored: in this run if it ran here, as another run may have other settings."""
    name, stage = context.asset_key.path
    key = asset_key(name, earlier_stages(stage)[-1])
    advice = f"Materialize it first, or launch the job build_{name}."
    if not (made := made_in_this_run(context, key)):
        made = latest(context.instance, key)
        if cause := _why_unsynced(context, key, code_versions[key.path[1]]):
            raise OpenFarmError(f"{key.to_user_string()} is Unsynced: {cause} since it was made. {advice}")
    path = stored_path(made) if made else None
    if not (path and path.exists() and path.resolve().is_relative_to(home.root.resolve())):
        raise OpenFarmError(f"{key.to_user_string()} is missing from {home.root}. {advice}")
    return path


def _why_unsynced(context: dg.AssetExecutionContext, key: dg.AssetKey, code_version: str) -> str | None:
    """What is built on an Unsynced asset would pass for current, since Dagster records the newest versions with it."""
    provenance = context.get_asset_provenance(key)
    if provenance is None:
        return None
    name, stage = key.path
    for earlier in (asset_key(name, earlier) for earlier in earlier_stages(stage)):
        # An input that was cleaned away has not changed.
        now, then = latest(context.instance, earlier), provenance.input_data_versions.get(earlier)
        if now and then and (now.tags or {}).get(DATA_VERSION_TAG) != then.value:
            return f"{earlier.to_user_string()} has changed"
    return "its code or the dataset's TOML file has changed" if provenance.code_version != code_version else None
