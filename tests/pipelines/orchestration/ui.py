"""What a user does and sees in `dagster dev`, without its servers. Statuses come from the code that answers the UI."""

import asyncio
import re

import dagster as dg
from dagster._core.definitions.asset_health.asset_materialization_health import AssetMaterializationHealthState
from dagster._core.definitions.data_version import CachingStaleStatusResolver
from dagster._core.loader import LoadingContextForTest

from pipelines.orchestration.assets import dataset_assets
from pipelines.orchestration.graph import BUILD, STAGES
from pipelines.orchestration.resources import default_resources
from pipelines.sources.registry import load_datasets


def as_read(entry):
    """Markdown without its escapes and the breaks between its lines."""
    if isinstance(entry, dg.MarkdownMetadataValue):
        return re.sub(r"\\(.)", r"\1", entry.value.replace("  \n", " ")).rstrip()
    return entry.value


class Ui:
    def __init__(self, *names, shared=False):
        self.names, self.name = names, names[0]
        self.instance = dg.DagsterInstance.get() if shared else dg.DagsterInstance.ephemeral()
        self.reload()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.instance.dispose()

    def reload(self):
        datasets, errors = load_datasets(self.names)
        assert not errors
        self.assets = [asset for dataset in datasets for asset in dataset_assets(dataset.source, dataset.toml)]

    def key(self, stage):
        return dg.AssetKey.from_user_string(stage if "/" in stage else f"{self.name}/{stage}")

    def launch(self, *stages, resources=None, **config):
        """Materialize `stages`, by default up to the release. `config` is by stage."""
        run_config = {
            "ops": {f"{self.name}__{stage}": {"config": values} for stage, values in config.items()},
            "resources": {name: {"config": values} for name, values in (resources or {}).items()},
            "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
        }
        return dg.materialize(
            self.assets,
            selection=[self.key(stage) for stage in stages or BUILD],
            instance=self.instance,
            resources=default_resources(workers=1),
            run_config=run_config,
            raise_on_error=False,
        )

    def materialize(self, *stages, **config):
        result = self.launch(*stages, **config)
        assert result.success, [event.step_failure_data.error for event in result.get_step_failure_events()]
        return result

    def refusal(self, *stages, **config):
        (failure,) = self.launch(*stages, **config).get_step_failure_events()
        error = failure.step_failure_data.error
        assert error.cls_name == "StepFailed" and not error.cause and not error.context, error
        return error.message

    def page(self, stage):
        shown = self.instance.get_latest_materialization_event(self.key(stage)).asset_materialization.metadata
        return {label: as_read(entry) for label, entry in shown.items()}

    def having(self, status):
        """The stages that are FRESH, STALE ("Unsynced") or MISSING."""
        graph = dg.Definitions(self.assets, resources=default_resources()).resolve_asset_graph()
        resolver = CachingStaleStatusResolver(self.instance, graph, LoadingContextForTest(self.instance))
        return [stage for stage in STAGES if resolver.get_status(self.key(stage)).value == status]

    def shows_as_failed(self, stage):
        context = LoadingContextForTest(self.instance)
        health = asyncio.run(AssetMaterializationHealthState.compute_for_asset(self.key(stage), None, context))
        return health.failed_subset.value
