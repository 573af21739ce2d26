"""The datasets that can be built: the built-in ones, and the TOML files in OPENFARM_DATASETS."""

from pathlib import Path

from data_contracts.errors import OpenFarmError, UsageError, suggest
from data_contracts.support.settings import path_from_env
from pipelines.sources import SOURCES
from pipelines.sources.own_data.config import read_config
from pipelines.sources.own_data.own_source import own_source
from pipelines.sources.source import Source


def all_datasets(*, built_in_only: bool = False) -> list[str]:
    """What `find_source` takes for each."""
    return [*SOURCES, *([] if built_in_only else map(str, _own_files()))]


def find_source(dataset: str) -> Source:
    """By name, or from the path of a TOML file."""
    if dataset in SOURCES:
        return SOURCES[dataset]
    if dataset.lower().endswith(".toml"):
        return own_source(Path(dataset))
    if Path(dataset).is_file():
        raise UsageError(f"{dataset} is not a TOML file. `python -m pipelines init TABLE` drafts one from a table.")
    own = {read_config(path).name: path for path in _own_files()}
    if dataset not in own:
        raise UsageError(f"There is no dataset {dataset!r}. {suggest(dataset, [*SOURCES, *own])}")
    return own_source(own[dataset])


def refuse_shared_names(sources: dict[str, Source]) -> None:
    first: dict[str, str] = {}
    for dataset, source in sources.items():
        if first.setdefault(source.name, dataset) != dataset:
            raise OpenFarmError(f"{first[source.name]} and {dataset} are both named {source.name}. Rename one.")


def _own_files() -> list[Path]:
    folder = path_from_env("OPENFARM_DATASETS")
    if folder and not folder.is_dir():
        raise OpenFarmError(f"OPENFARM_DATASETS is {folder}, which is not a folder. Name the one with your TOML files.")
    return sorted(path for path in folder.glob("*.toml") if path.name != "pyproject.toml") if folder else []
