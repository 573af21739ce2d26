"""Keeping Dagster's record true where something happens outside a run, or does not happen inside one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg

from data_contracts.releases.release import Release
from data_contracts.support.console import say
from pipelines.core.home import Home
from pipelines.orchestration import metadata
from pipelines.orchestration.graph import STAGES, asset_key
from pipelines.orchestration.outputs import DATA_VERSION_TAG, latest, stored_path
from pipelines.orchestration.versions import published_code_version

_INPUT_VERSION_TAG, _INPUT_EVENT_TAG = "dagster/input_data_version/", "dagster/input_event_pointer/"


@contextmanager
def shared_instance() -> Iterator[dg.DagsterInstance | None]:
    """The one in DAGSTER_HOME, which `dagster dev` shows. A command does its work without one, too."""
    instance = None
    if os.environ.get("DAGSTER_HOME"):
        try:
            instance = dg.DagsterInstance.get()
        except (dg.DagsterError, OSError) as error:
            say(f"warning: `dagster dev` will not show this. {error}")
    try:
        yield instance
    finally:
        if instance:
            instance.dispose()


def record_published(instance: dg.DagsterInstance, release: Release, repo: str, commit: str, outcome: str) -> None:
    """With the versions that this release was made from, so that it is Unsynced if a later one has been built."""
    name, release_id = release.contract.name, str(release.release_id)
    release_key = asset_key(name, "release")
    tags = {
        DATA_VERSION_TAG: f"{repo}@{commit}",
        "dagster/data_version_is_user_provided": "true",
        "dagster/code_version": published_code_version(),
        _INPUT_VERSION_TAG + release_key.to_user_string(): release_id,
        _INPUT_EVENT_TAG + release_key.to_user_string(): "NULL",
    }
    for record in instance.fetch_materializations(release_key, limit=100).records:
        built = (record.asset_materialization and record.asset_materialization.tags) or {}
        if built.get(DATA_VERSION_TAG) == release_id:
            tags |= {
                tag: value for tag, value in built.items() if tag.startswith((_INPUT_VERSION_TAG, _INPUT_EVENT_TAG))
            }
            break
    shown = metadata.of_published(release, repo, commit, outcome)
    instance.report_runless_asset_event(
        dg.AssetMaterialization(asset_key(name, "published"), metadata=shown, tags=tags)
    )


def forget_removed(instance: dg.DagsterInstance, home: Home) -> None:
    """Show as missing each asset whose files are gone from this home."""
    for key in instance.get_asset_keys():
        made = latest(instance, key) if len(key.path) == 2 and key.path[1] in STAGES else None
        path = stored_path(made) if made else None
        if path and path.resolve().is_relative_to(home.root.resolve()) and not path.exists():
            instance.wipe_assets([key])


def leave_as_it_was(context: dg.AssetExecutionContext) -> None:
    """For a skipped asset. Dagster shows as failed all that a failed run planned and did not materialize."""
    if set(context.job_def.asset_layer.executable_asset_keys) == {context.asset_key}:
        return
    if before := latest(context.instance, context.asset_key):
        note = dg.MetadataValue.text("Nothing was published in this run. This is what was published before.")
        shown = {**before.metadata, "outcome": note}
        context.log_event(dg.AssetMaterialization(context.asset_key, metadata=shown, tags=before.tags))
    else:
        context.instance.wipe_assets([context.asset_key])
