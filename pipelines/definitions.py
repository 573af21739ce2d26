"""What `dagster dev` loads, through workspace.yaml."""

import dagster as dg

from data_contracts.errors import OpenFarmError
from data_contracts.support.console import say
from pipelines.orchestration.assets import dataset_assets
from pipelines.orchestration.resources import default_resources
from pipelines.sources.registry import all_datasets, find_source, refuse_shared_names
from pipelines.stages.release.markdown import escape


def _assets() -> list[dg.AssetsDefinition | dg.AssetSpec]:
    """A TOML file that cannot be read is shown with its fault, and takes no other dataset with it."""
    sources, faults = {}, []
    for dataset in all_datasets():
        try:
            sources[dataset] = find_source(dataset)
        except OpenFarmError as error:
            say(f"error: {error}")
            faults.append(escape(str(error)))
    refuse_shared_names(sources)
    return [
        *(asset for source in sources.values() for asset in dataset_assets(source)),
        *(
            dg.AssetSpec(f"not_loaded_{n}", description=text, group_name="not_loaded")
            for n, text in enumerate(faults, 1)
        ),
    ]


defs = dg.Definitions(
    assets=_assets(),
    resources=default_resources(),
    # The media step has its own workers. A process for each step would only import everything again.
    executor=dg.in_process_executor,
)
