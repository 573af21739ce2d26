"""Defines the assets and jobs that `dagster dev` loads, through workspace.yaml."""

import dagster as dg

from data_contracts.support.console import say
from pipelines.orchestration.assets import build_job, dataset_assets
from pipelines.orchestration.resources import default_resources
from pipelines.sources.registry import load_datasets
from pipelines.stages.release.markdown import escape


def _definitions() -> dg.Definitions:
    """Define every dataset. A TOML file that cannot be loaded is shown with its error, and stops no other."""
    datasets, errors = load_datasets(["all"])
    for error in dict.fromkeys(errors.values()):
        say(f"error: {error}")
    not_loaded = [
        dg.AssetSpec(f"not_loaded_{number}", description=escape(error), group_name="not_loaded")
        for number, error in enumerate(errors.values(), 1)
    ]
    return dg.Definitions(
        assets=[
            *(asset for dataset in datasets for asset in dataset_assets(dataset.source, dataset.toml)),
            *not_loaded,
        ],
        jobs=[build_job(dataset.source.name) for dataset in datasets],
        resources=default_resources(),
        # The media step has its own workers. A process for each step would only import everything again.
        executor=dg.in_process_executor,
    )


defs = _definitions()
