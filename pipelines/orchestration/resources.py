"""The outside world, as Dagster resources. The environment gives the defaults, and the Launchpad can change them."""

import os
from pathlib import Path

import dagster as dg
from pydantic import Field

from data_contracts.support import settings
from pipelines.core.home import Home
from pipelines.stages.source import MENDELEY_URL, ZENODO_URL


class Workspace(dg.ConfigurableResource):  # type: ignore[type-arg]
    home_folder: str = Field(description="Where downloads, caches and releases are kept")
    lock_file: str = Field(description="Where releases are pinned")

    @property
    def home(self) -> Home:
        return Home(Path(self.home_folder).absolute())

    def lock_path(self, *, synthetic: bool) -> Path:
        return self.home.root / settings.SAMPLE_LOCK if synthetic else Path(self.lock_file).absolute()


class Repositories(dg.ConfigurableResource):  # type: ignore[type-arg]
    source_dir: str = Field(description="A folder of downloaded files to use in place of the network")
    zenodo_url: str
    mendeley_url: str


class Compute(dg.ConfigurableResource):  # type: ignore[type-arg]
    workers: int = Field(default=0, description="Local processes for the per-file work; 0 for one a processor")
    dask_address: str = Field(default="", description="A Dask scheduler to use in their place")


class Hub(dg.ConfigurableResource):  # type: ignore[type-arg]
    namespace: str = Field(description="The Hugging Face user or organisation to publish under; empty for none")


def default_resources(source_dir: Path | None = None, workers: int = 0, dask_address: str = "") -> dict[str, object]:
    return {
        "workspace": Workspace(home_folder=str(settings.home()), lock_file=str(settings.lock_path())),
        "repositories": Repositories(
            source_dir=str(source_dir or settings.path_from_env("OPENFARM_SOURCE_DIR") or ""),
            zenodo_url=os.environ.get("OPENFARM_ZENODO_URL") or ZENODO_URL,
            mendeley_url=os.environ.get("OPENFARM_MENDELEY_URL") or MENDELEY_URL,
        ),
        "compute": Compute(workers=workers, dask_address=dask_address),
        "hub": Hub(namespace=os.environ.get("OPENFARM_HF_NAMESPACE", "")),
    }
