"""What `dagster dev` loads, through workspace.yaml."""

import dagster as dg

from pipelines.orchestration.assets import dataset_assets
from pipelines.orchestration.resources import default_resources
from pipelines.registry import all_names, find_source

defs = dg.Definitions(
    assets=[asset for name in all_names() for asset in dataset_assets(find_source(name))],
    resources=default_resources(),
    # The media step has its own workers. A process for each step would only import everything again.
    executor=dg.in_process_executor,
)
