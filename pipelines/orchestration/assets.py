"""One chain of assets for each source. Each wraps a plain function, and passes a path to the next."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import dagster as dg

from data_contracts.errors import OpenFarmError
from data_contracts.releases.release import open_folder
from pipelines.core.draft import Draft, count_reasons
from pipelines.leakage.gates import GATES, GateResult, GatesFailed
from pipelines.orchestration import metadata
from pipelines.orchestration.resources import Compute, Hub, Repositories, Workspace
from pipelines.orchestration.steps import (
    config_of,
    expected_failures,
    flag,
    load_input,
    log,
    recipe_fields,
    run_folder,
    save_output,
)
from pipelines.sources.source import OwnFiles, Source
from pipelines.stages.media.executors import open_executor
from pipelines.stages.media.prepare_media import prepare_media
from pipelines.stages.records import Parsed, parse_source
from pipelines.stages.release import overview
from pipelines.stages.release.make_release import make_release
from pipelines.stages.source import SourceFiles, download_source, generate_sample, read_source_dir
from pipelines.stages.splits.extending import Extended, read_extended
from pipelines.stages.splits.split_items import split_items

Context = dg.AssetExecutionContext
AssetDecorator = Callable[[Callable[..., Any]], dg.AssetsDefinition]


def dataset_assets(source: Source) -> list[dg.AssetsDefinition]:
    """source, records, media, splits, release and published, in that order."""
    name = source.name

    def stage(stage_name: str, after: str | None = None, **options: Any) -> AssetDecorator:
        ins = {"upstream": dg.AssetIn([name, after])} if after else None
        decorator: AssetDecorator = dg.asset(name=stage_name, key_prefix=name, group_name=name, ins=ins, **options)
        return decorator

    @stage(
        "source",
        config_schema={
            "sample": flag("Use a small synthetic sample, with no network"),
            "allow_unverified": flag("Accept files that differ from the pins, and mark the release"),
        },
    )
    def source_files(context: Context, workspace: Workspace, repositories: Repositories) -> dg.Output[Path]:
        """The source's files, checked against their pins."""
        home, allow = workspace.home, config_of(context)["allow_unverified"]
        with expected_failures():
            if config_of(context)["sample"]:
                files = generate_sample(source, run_folder(home, context.run.run_id) / name)
            elif repositories.source_dir and not isinstance(source.origin, OwnFiles):
                files = read_source_dir(source, Path(repositories.source_dir).absolute(), allow)
            else:
                files = download_source(
                    source, home.downloads, repositories.zenodo_url, repositories.mendeley_url, allow
                )
            log(context, f"{len(files.members):,} source file(s); {files.check}")
            for warning in files.warnings:
                log(context, warning, warning=True)
            shown: dict[str, Any] = {"files": len(files.members), "check": files.check}
            return dg.Output(save_output(context, home, files), metadata=shown)

    @stage("records", after="source")
    def records(context: Context, upstream: Path, workspace: Workspace) -> dg.Output[Path]:
        """Labels and groups, parsed from file names and tables."""
        with expected_failures():
            parsed = parse_source(source, load_input(upstream, SourceFiles))
            for warning in parsed.draft.warnings:
                log(context, warning, warning=True)
            return dg.Output(save_output(context, workspace.home, parsed), metadata=metadata.of_records(parsed))

    @stage("media", after="records", config_schema=recipe_fields(source.recipe.media_settings(source.contract.medium)))
    def media(context: Context, upstream: Path, workspace: Workspace, compute: Compute) -> dg.Output[Path]:
        """Clips, pictures, spectrograms and measurements, cached by content and recipe."""
        home = workspace.home
        with expected_failures():
            recipe = source.recipe.changed(config_of(context))
            executor = partial(open_executor, compute.workers, compute.dask_address)
            scratch = run_folder(home, context.run.run_id)
            draft, decoded = prepare_media(load_input(upstream, Parsed), recipe, home.cache, scratch, executor)
            log(context, f"{len(draft.items):,} items; {decoded:,} file(s) decoded")
            for warning in draft.warnings:
                log(context, warning, warning=True)
            return dg.Output(save_output(context, home, draft), metadata=metadata.of_media(draft, decoded, home))

    extend = dg.Field(str, default_value="", description="A release whose groups keep their sides")

    @stage("splits", after="media", config_schema=recipe_fields(source.recipe.split_settings()) | {"extend": extend})
    def splits(context: Context, upstream: Path, workspace: Workspace) -> dg.Output[Path]:
        """Whole groups on each side, without copies, and the balanced subsets."""
        config = config_of(context)
        with expected_failures():
            draft = load_input(upstream, Draft)
            earlier = read_extended(reference, draft) if (reference := config.pop("extend")) else Extended()
            draft = split_items(draft, source, source.recipe.changed(config), workspace.home.cache, earlier)
            if draft.dropped:
                reasons = ", ".join(f"{count:,} {reason}" for reason, count in count_reasons(draft.dropped).items())
                log(context, f"dropped {reasons} (manifest.json names each)")
            for warning in draft.warnings:
                log(context, warning, warning=True)
            log(context, f"held out: {overview.held_out_groups(draft)}")
            return dg.Output(save_output(context, workspace.home, draft), metadata=metadata.of_splits(draft))

    @stage(
        "release",
        after="splits",
        config_schema={"update_lock": flag("Pin this build even if a published release is pinned")},
        check_specs=[
            dg.AssetCheckSpec(gate, asset=[name, "release"], description=description, blocking=True)
            for gate, description in GATES.items()
        ],
    )
    def release(context: Context, upstream: Path, workspace: Workspace) -> Iterator[Any]:
        """The release folder, which exists and is pinned only if it passed every gate."""
        with expected_failures():
            draft = load_input(upstream, Draft)
            lock_path = workspace.lock_path(synthetic=draft.source.synthetic)
            try:
                made = make_release(draft, workspace.home, lock_path, update_lock=config_of(context)["update_lock"])
            except GatesFailed as failure:
                yield from map(_check_result, failure.results)
                raise
        log(context, made.warning, warning=True)
        shown = {"release": made.release_id, "folder": dg.MetadataValue.path(made.folder), **metadata.of_splits(draft)}
        yield dg.Output(made.folder, metadata=shown)
        yield from map(_check_result, made.gates)

    @stage(
        "published",
        after="release",
        output_required=False,
        config_schema={
            "public": flag("Let anyone read the repository"),
            "free_text_reviewed": flag("The columns of free text have been read, and may go public"),
            "dry_run": flag("Log what would change, and change nothing"),
            "tag": dg.Field(str, default_value="", description="A tag for the commit"),
            "allow": dg.Field([str], default_value=[], description="Any of synthetic, unverified and moved-groups"),
        },
    )
    def published(context: Context, upstream: Path, workspace: Workspace, hub: Hub) -> Iterator[Any]:
        """The release on the Hugging Face Hub. Skipped unless a namespace is configured."""
        if not hub.namespace:
            log(context, "not published: there is no namespace, from OPENFARM_HF_NAMESPACE or the hub resource")
            return
        from pipelines.stages.published.publish_release import default_repo, publish_release

        config = config_of(context)

        def confirm_public(columns: Sequence[str]) -> bool:
            if not config["free_text_reviewed"]:
                raise OpenFarmError(
                    f"Nothing was published. These columns are free text and may name people: {', '.join(columns)}. "
                    f"Read them in {upstream}, then set free_text_reviewed."
                )
            return True

        with expected_failures():
            built = open_folder(upstream)
            done = publish_release(
                built,
                default_repo(hub.namespace, name),
                lock_path=workspace.lock_path(synthetic=built.synthetic),
                public=config["public"],
                tag=config["tag"] or None,
                allow=config["allow"],
                dry_run=config["dry_run"],
                confirm_public=confirm_public,
            )
        outcome = done.describe(dry_run=config["dry_run"])
        log(context, outcome)
        if not config["dry_run"]:
            shown = {"repo": done.repo, "commit": done.commit, "release": built.release_id, "outcome": outcome}
            yield dg.Output(f"{done.repo}@{done.commit}", metadata=shown | {"synthetic": built.synthetic})

    return [source_files, records, media, splits, release, published]


def _check_result(gate: GateResult) -> dg.AssetCheckResult:
    shown = {} if gate.passed else {"problems": list(gate.problems[:100])}
    return dg.AssetCheckResult(check_name=gate.name, passed=gate.passed, metadata=shown)
