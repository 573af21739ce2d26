"""What `dagster dev` loads, through workspace.yaml."""

import dagster as dg

from pipelines.orchestration.assets import dataset_assets
from pipelines.orchestration.resources import default_resources
from pipelines.registry import all_datasets, find_source, refuse_shared_names

sources = {dataset: find_source(dataset) for dataset in all_datasets()}
refuse_shared_names(sources)

defs = dg.Definitions(
    assets=[asset for source in sources.values() for asset in dataset_assets(source)],
    resources=default_resources(),
    # The media step has its own workers. A process for each step would only import everything again.
    executor=dg.in_process_executor,
)
