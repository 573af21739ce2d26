"""Saves each asset's result as a file, and finds it again for the next asset through Dagster's record."""

from pathlib import Path
from typing import TypeVar

import dagster as dg
from pydantic import TypeAdapter, ValidationError

from data_contracts.errors import OpenFarmError
from data_contracts.support.files import atomic_file
from pipelines.core.draft import Decoded, Divided, Item
from pipelines.core.home import Home
from pipelines.orchestration.graph import asset_key, earlier_stages

Output = TypeVar("Output")

# Dagster gives an asset's data version in this tag alone.
_DATA_VERSION_TAG = "dagster/data_version"
_ITEM = TypeAdapter(Item)


def run_folder(home: Home, run_id: str) -> Path:
    """Return the folder for one run's files, so that two builds can share a home."""
    return home.work / run_id


def output_path(context: dg.AssetExecutionContext, home: Home) -> Path:
    return run_folder(home, context.run.run_id) / f"{'.'.join(context.asset_key.path)}.jsonl"


def save_output(path: Path, output: object) -> Path:
    """Write a stage's result as JSON, with each item on a line of its own and an empty line after each list of items.

    Read as one document, a large result would take four times the memory.
    """
    adapter = TypeAdapter(type(output))
    with atomic_file(path, durable=False) as file:
        rest = adapter.dump_json(output, exclude={"items": {"__all__"}, "splits": {"__all__": {"__all__"}}})
        file.write(rest + b"\n")
        for items in _item_lists(output):
            file.writelines(_ITEM.dump_json(item) + b"\n" for item in items)
            file.write(b"\n")
    return path


def load_output(path: Path, kind: type[Output]) -> Output:
    by_id: dict[str, Item] = {}
    try:
        with path.open("rb") as file:
            output = TypeAdapter(kind).validate_json(file.readline())
            for items in _item_lists(output):
                for item in map(_ITEM.validate_json, iter(file.readline, b"\n")):
                    # To save memory, an item that is in two splits is held once.
                    first = by_id.setdefault(item.id, item)
                    items.append(first if first == item else item)
    except ValidationError as error:
        raise OpenFarmError(f"{path} is damaged. Materialize the earlier assets again.") from error
    return output


def _item_lists(output: object) -> list[list[Item]]:
    if isinstance(output, Divided):
        return list(output.splits.values())
    return [output.items] if isinstance(output, Decoded) else []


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
    """Return the path of what the previous stage stored, preferring this run's, as another may have other settings."""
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
    """Return why an asset is Unsynced, if it is. Dagster would show anything that is built on it as current."""
    provenance = context.get_asset_provenance(key)
    if provenance is None:
        return None
    name, stage = key.path
    for earlier in (asset_key(name, earlier) for earlier in earlier_stages(stage)):
        # An input that was cleaned away has not changed.
        now, then = latest(context.instance, earlier), provenance.input_data_versions.get(earlier)
        if now and then and (now.tags or {}).get(_DATA_VERSION_TAG) != then.value:
            return f"{earlier.to_user_string()} has changed"
    return "its code or the dataset's TOML file has changed" if provenance.code_version != code_version else None
