"""The outside world, as Dagster resources. The environment gives the defaults, and the Launchpad can change them.

Each field has a default of its own, as Dagster would otherwise ask for all the keys of a resource once one is given.
"""

import os
from pathlib import Path

import dagster as dg
from pydantic import Field

from data_contracts.support import settings
from pipelines.core.home import Home
from pipelines.stages.source import MENDELEY_URL, ZENODO_URL


class Workspace(dg.ConfigurableResource):  # type: ignore[type-arg]
    home_folder: str = Field(
        default_factory=lambda: str(settings.home()), description="Where downloads, caches and releases are kept"
    )
    lock_file: str = Field(default_factory=lambda: str(settings.lock_path()), description="Where releases are pinned")

    @property
    def home(self) -> Home:
        return Home(Path(self.home_folder).expanduser().absolute())

    def lock_path(self, *, synthetic: bool) -> Path:
        return self.home.root / settings.SAMPLE_LOCK if synthetic else Path(self.lock_file).expanduser().absolute()


class Repositories(dg.ConfigurableResource):  # type: ignore[type-arg]
    source_dir: str = Field(
        default_factory=lambda: str(settings.path_from_env("OPENFARM_SOURCE_DIR") or ""),
        description="A folder of downloaded files to use in place of the network",
    )
    zenodo_url: str = Field(
        default_factory=lambda: os.environ.get("OPENFARM_ZENODO_URL") or ZENODO_URL,
        description="The root of Zenodo, or of a mirror",
    )
    mendeley_url: str = Field(
        default_factory=lambda: os.environ.get("OPENFARM_MENDELEY_URL") or MENDELEY_URL,
        description="The root of Mendeley Data, or of a mirror",
    )


class Compute(dg.ConfigurableResource):  # type: ignore[type-arg]
    workers: int = Field(default=0, ge=0, description="Local processes for the per-file work; 0 for one a processor")
    dask_address: str = Field(default="", description="A Dask scheduler to use in their place")


class Hub(dg.ConfigurableResource):  # type: ignore[type-arg]
    namespace: str = Field(
        default_factory=lambda: os.environ.get("OPENFARM_HF_NAMESPACE", ""),
        description="The Hugging Face user or organisation to publish under; empty for none",
    )


def default_resources(source_dir: Path | None = None, workers: int = 0, dask_address: str = "") -> dict[str, object]:
    """With every value given, so that the Launchpad shows it."""
    given = {"source_dir": str(source_dir)} if source_dir else {}
    return {
        "workspace": Workspace(**Workspace().model_dump()),
        "repositories": Repositories(**Repositories().model_dump() | given),
        "compute": Compute(workers=workers, dask_address=dask_address),
        "hub": Hub(**Hub().model_dump()),
    }
