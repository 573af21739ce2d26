"""Declares the folders, sites and workers as Dagster resources, with defaults from the environment.

Each field has a default, as Dagster would otherwise ask for all the keys of a resource once one is given.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

import dagster as dg
import pyarrow as pa
from filelock import FileLock, Timeout
from pydantic import Field

from data_contracts.support import settings
from data_contracts.support.console import say
from data_contracts.support.processors import processors
from pipelines.core.home import Home
from pipelines.stages.source import MENDELEY_URL, ZENODO_URL


class Workspace(dg.ConfigurableResource):  # type: ignore[type-arg]
    home_folder: str = Field(
        default_factory=lambda: str(settings.home()), description="Where downloads, caches and releases are kept"
    )
    lock_file: str = Field(default_factory=lambda: str(settings.lock_path()), description="Where releases are pinned")

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Self]:
        """Make the runs of one dataset take turns.

        Dagster records the latest version of an asset's inputs as those that it was made from. That is true only while
        no other run materializes them.
        """
        pa.set_cpu_count(min(pa.cpu_count(), processors()))  # Arrow overlooks a container's CPU limit.
        with ExitStack() as stack:
            for name in _datasets_of_run(context):
                assert context.instance is not None
                guard = FileLock(Path(context.instance.storage_directory(), f"{name}.guard"))
                try:
                    stack.enter_context(guard.acquire(blocking=False))
                except Timeout:
                    message = f"{name}: waiting for another run of this dataset to end"
                    say(message)
                    context.instance.report_engine_event(message, context.run)
                    stack.enter_context(guard)
            yield self

    @property
    def home(self) -> Home:
        return Home(Path(self.home_folder).expanduser().absolute())

    def lock_path(self, *, synthetic: bool) -> Path:
        return self.home.root / settings.SAMPLE_LOCK if synthetic else Path(self.lock_file).expanduser().absolute()


def _datasets_of_run(context: dg.InitResourceContext) -> list[str]:
    """Return the names of a run's datasets, sorted so that two runs cannot each wait for the other."""
    if not (context.instance and context.run and context.run.execution_plan_snapshot_id):
        return []
    plan = context.instance.get_execution_plan_snapshot(context.run.execution_plan_snapshot_id)
    return sorted({step.rpartition("__")[0] for step in plan.step_keys_to_execute})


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
    workers: int = Field(default=0, ge=0, description="Local processes, at most one a processor; 0 for that many")
    dask_address: str = Field(default="", description="A Dask scheduler to use in their place")


class Hub(dg.ConfigurableResource):  # type: ignore[type-arg]
    namespace: str = Field(
        default_factory=lambda: os.environ.get("OPENFARM_HF_NAMESPACE", ""),
        description="The Hugging Face user or organisation to publish under; empty for none",
    )


def default_resources(source_dir: Path | None = None, workers: int = 0, dask_address: str = "") -> dict[str, object]:
    """Return the resources with every value filled in, so that the Launchpad shows it."""
    given = {"source_dir": str(source_dir)} if source_dir else {}
    return {
        "workspace": Workspace(**Workspace().model_dump()),
        "repositories": Repositories(**Repositories().model_dump() | given),
        "compute": Compute(workers=workers, dask_address=dask_address),
        "hub": Hub(**Hub().model_dump()),
    }
