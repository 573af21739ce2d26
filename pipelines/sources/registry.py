"""Loads the datasets that can be built: the built-in ones, and the TOML files in OPENFARM_DATASETS."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from data_contracts.errors import OpenFarmError, UsageError, suggest
from data_contracts.support.console import describe_failure
from data_contracts.support.settings import path_from_env
from pipelines.intake.config import read_config
from pipelines.sources import SOURCES
from pipelines.sources.source import Source
from pipelines.sources.user_dataset import user_source


@dataclass(frozen=True)
class Dataset:
    source: Source
    toml: Path | None = None


def load_datasets(references: Iterable[str], *, built_in_only: bool = False) -> tuple[list[Dataset], dict[str, str]]:
    """Return the datasets that load and the error of each other one. A reference is a name, a TOML file or `all`."""
    errors: dict[str, str] = {}
    found: dict[str | Path, None] = {}
    for reference in references:
        if reference == "all":
            found |= dict.fromkeys(SOURCES)
        try:
            found |= dict.fromkeys(_find(reference, built_in_only))
        except UsageError:
            raise
        except (OpenFarmError, OSError) as error:
            errors[reference] = describe_failure(error)

    # A file may have been named twice, by its path and by its name.
    files = {entry.resolve(): entry for entry in found if isinstance(entry, Path)}
    named, unreadable = _by_name(files.values())
    errors |= unreadable
    from_toml = {}
    for name, paths in named.items():
        if len(paths) > 1:
            shared = f"{' and '.join(map(str, paths))} are {'both' if len(paths) == 2 else 'all'} named {name}."
            errors |= dict.fromkeys(map(str, paths), f"{shared} Give each a name of its own.")
            continue
        try:
            from_toml[paths[0]] = Dataset(user_source(paths[0]), paths[0].absolute())
        except (OpenFarmError, OSError) as error:
            errors[str(paths[0])] = describe_failure(error)
    loaded = (from_toml.get(entry) if isinstance(entry, Path) else Dataset(SOURCES[entry]) for entry in found)
    return [dataset for dataset in loaded if dataset], errors


def _find(reference: str, built_in_only: bool) -> list[str] | list[Path]:
    if reference == "all":
        return [] if built_in_only else _toml_files()
    if reference in SOURCES:
        return [reference]
    if reference.lower().endswith(".toml"):
        return [Path(reference)]
    if Path(reference).is_file():
        raise UsageError(f"{reference} is not a TOML file. `python -m pipelines init TABLE` drafts one from a table.")
    named, unreadable = _by_name(_toml_files())
    if reference in named:
        return named[reference]
    unknown = f"There is no dataset {reference!r}. {suggest(reference, [*SOURCES, *named])}"
    if unreadable:
        raise OpenFarmError("\n".join([f"{unknown} It may be in a file that cannot be read:", *unreadable.values()]))
    raise UsageError(unknown)


def _by_name(files: Iterable[Path]) -> tuple[dict[str, list[Path]], dict[str, str]]:
    named, errors = defaultdict(list), {}
    for path in files:
        try:
            name = read_config(path).name
        except (OpenFarmError, OSError) as error:
            errors[str(path)] = describe_failure(error)
        else:
            named[name].append(path)
    return named, errors


def _toml_files() -> list[Path]:
    folder = path_from_env("OPENFARM_DATASETS")
    if folder and not folder.is_dir():
        raise OpenFarmError(f"OPENFARM_DATASETS is {folder}, which is not a folder. Name the one with your TOML files.")
    return sorted(path for path in folder.glob("*.toml") if path.name != "pyproject.toml") if folder else []
