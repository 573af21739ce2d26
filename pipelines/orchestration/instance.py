"""Keeps the record that Dagster's UI shows true to what the command line did, and to what a run skipped."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import dagster as dg

from data_contracts.releases.release import Release
from data_contracts.support.console import say
from pipelines.core.home import Home
from pipelines.orchestration import metadata
from pipelines.orchestration.graph import BUILD, STAGES, asset_key
from pipelines.orchestration.outputs import latest, stored_path
from pipelines.orchestration.versions import published_code_version


@contextmanager
def shared_instance() -> Iterator[dg.DagsterInstance | None]:
    """Yield the instance in DAGSTER_HOME, which `dagster dev` shows, or None if there is none to be had."""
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


def run_job(
    name: str,
    assets: Sequence[dg.AssetsDefinition],
    instance: dg.DagsterInstance | None,
    resources: Mapping[str, object] | None = None,
    ops: Mapping[str, object] | None = None,
    run_id: str | None = None,
) -> dg.ExecuteInProcessResult:
    """Materialize assets in this process as a job of this name, without Dagster's log on the terminal."""
    job = dg.Definitions(assets, jobs=[dg.define_asset_job(name)], resources=resources).resolve_job_def(name)
    run_config = {"ops": ops or {}, "loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
    return job.execute_in_process(run_config, instance=instance, run_id=run_id)


def record_published(instance: dg.DagsterInstance, release: Release, repo: str, commit: str, outcome: str) -> None:
    """Show in the UI what the command line has published, by a run that only reports it."""
    name = release.contract.name
    built = latest(instance, asset_key(name, "release"))
    is_latest = built is not None and built.metadata["release"].value == release.release_id
    # Dagster takes a run's inputs to be the latest. Another code version makes an older release show as Unsynced.
    code_version = published_code_version() if is_latest else f"release {release.release_id}"

    @dg.asset(
        key=asset_key(name, "published"), deps=[asset_key(name, stage) for stage in BUILD], code_version=code_version
    )
    def published() -> dg.MaterializeResult[None]:
        return metadata.materialized(f"{repo}@{commit}", metadata.of_published(release, repo, commit, outcome))

    run_job(f"publish_{name}", [published], instance)


def forget_removed(instance: dg.DagsterInstance, home: Home) -> None:
    """Show as missing each asset whose files are gone from this home."""
    for key in instance.get_asset_keys():
        made = latest(instance, key) if len(key.path) == 2 and key.path[1] in STAGES else None
        path = stored_path(made) if made else None
        if path and path.resolve().is_relative_to(home.root.resolve()) and not path.exists():
            instance.wipe_assets([key])


def leave_as_it_was(context: dg.AssetExecutionContext) -> None:
    """Keep a skipped asset's status. Dagster shows as failed all that a failed run planned and did not materialize."""
    if set(context.job_def.asset_layer.executable_asset_keys) == {context.asset_key}:
        return
    if before := latest(context.instance, context.asset_key):
        note = dg.MetadataValue.text("Nothing was published in this run. This is what was published before.")
        shown = {**before.metadata, "outcome": note}
        context.log_event(dg.AssetMaterialization(context.asset_key, metadata=shown, tags=before.tags))
    else:
        context.instance.wipe_assets([context.asset_key])
