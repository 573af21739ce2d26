"""Runs `build`, which materializes the same assets as the UI does, one dataset after another."""

import argparse
import json
import shutil
import uuid
from pathlib import Path

import dagster as dg

from data_contracts.contract import Value
from data_contracts.errors import OpenFarmError, UsageError, suggest
from data_contracts.releases.lock import read_pins
from data_contracts.releases.release import open_folder
from data_contracts.support import settings
from data_contracts.support.console import format_table, say
from pipelines.core.home import Home
from pipelines.core.recipe import Recipe
from pipelines.orchestration.assets import dataset_assets
from pipelines.orchestration.graph import BUILD
from pipelines.orchestration.instance import run_job, shared_instance
from pipelines.orchestration.messages import StepFailed
from pipelines.orchestration.outputs import run_folder, stored_path
from pipelines.orchestration.resources import default_resources
from pipelines.sources.registry import Dataset, load_datasets
from pipelines.sources.source import Source


def run(args: argparse.Namespace) -> int:
    references = list(dict.fromkeys(args.datasets))
    if args.extend and (len(references) > 1 or "all" in references):
        raise UsageError("--extend names one release, so build one dataset with it.")
    if args.sample and args.source_dir:
        raise UsageError("--sample generates its own files. Give it or --source-dir, not both.")
    read_pins(settings.lock_path(sample=args.sample))  # a damaged lock file is one error, not one for each dataset

    datasets, failed = load_datasets(references, built_in_only=args.sample)
    for message in dict.fromkeys(failed.values()):
        say(f"error: {message}")
    changes = _recipe_changes(args.set, [dataset.source for dataset in datasets]) if datasets else {}

    built: dict[str, Path] = {}
    with shared_instance() as instance:
        for dataset in datasets:
            try:
                built[dataset.source.name] = _materialize(dataset, changes, args, instance)
            except OpenFarmError as error:
                say(f"error: {error}")
                failed[dataset.source.name] = str(error)

    if args.json:
        print(json.dumps({name: {"path": str(folder), "release": folder.name} for name, folder in built.items()}))
    if built or len(failed) > 1:
        (say if args.json else print)(_outcome_table(built, failed))
    return 1 if failed else 0


def _recipe_changes(assignments: list[str], sources: list[Source]) -> dict[str, Value]:
    """Parse the values of `--set`, and refuse any that applies to none of the datasets."""
    usable = {
        key: None
        for source in sources
        for key in source.recipe.split_settings() | source.recipe.media_settings(source.contract.medium)
    }
    changes = {}
    for assignment in assignments:
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise UsageError(f"--set takes KEY=VALUE, such as test_share=0.3, and not {assignment!r}.")
        if key not in Recipe.model_fields:
            raise UsageError(f"The recipe has no setting {key!r}. {suggest(key, Recipe.model_fields)}")
        if key not in usable:
            raise UsageError(f"{key} does not apply to {', '.join(source.name for source in sources)}. Leave it out.")
        changes[key] = value
    return Recipe().changed(changes).model_dump(include=set(changes))


def _materialize(
    dataset: Dataset, changes: dict[str, Value], args: argparse.Namespace, instance: dg.DagsterInstance | None
) -> Path:
    source = dataset.source

    def changed(defaults: dict[str, Value]) -> dict[str, Value]:
        return {key: value for key, value in changes.items() if key in defaults}

    config = {
        "source": {"sample": args.sample, "allow_unverified": args.allow_unverified},
        "media": changed(source.recipe.media_settings(source.contract.medium)),
        "splits": changed(source.recipe.split_settings()) | {"extend": args.extend or ""},
        "release": {"update_lock": args.update_lock},
    }
    assets = dataset_assets(source, dataset.toml, is_fresh=True)[: len(BUILD)]
    resources = default_resources(args.source_dir, args.workers or 0, args.dask or "")
    ops = {f"{source.name}__{stage}": {"config": values} for stage, values in config.items()}
    run_id = str(uuid.uuid4())
    try:
        result = run_job(f"build_{source.name}", assets, instance, resources, ops, run_id)
    except StepFailed as failure:
        raise OpenFarmError(*failure.message) from None
    except dg.DagsterExecutionInterruptedError:
        raise KeyboardInterrupt from None
    finally:
        if instance is None:  # otherwise the UI may build on these files
            shutil.rmtree(run_folder(Home(settings.home()), run_id), ignore_errors=True)
    (released,) = result.asset_materializations_for_node(f"{source.name}__release")
    return Path(str(stored_path(released)))


def _outcome_table(built: dict[str, Path], failed: dict[str, str]) -> str:
    rows = []
    for name, folder in built.items():
        manifest = open_folder(folder).manifest
        assert manifest is not None
        sizes = ", ".join(f"{split} {entry.rows:,}" for split, entry in manifest.splits.items())
        rows.append([name, f"built, {manifest.source.status}", sizes, folder])
    rows += [[name, "NOT BUILT", "see the error above", ""] for name in failed]
    return format_table(["Dataset", "Result", "Rows", "Folder"], rows)
