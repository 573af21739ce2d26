"""Wraps each stage in a Dagster asset, which stores the stage's result for the next one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import dagster as dg

from data_contracts.errors import Flag, OpenFarmError
from data_contracts.releases.lock import read_pins
from data_contracts.releases.release import open_folder
from data_contracts.support.files import file_digest
from pipelines.core.draft import Decoded, Divided, count_reasons
from pipelines.leakage.gates import GATES, GateResult, GatesFailed
from pipelines.orchestration import metadata, versions
from pipelines.orchestration.configs import ExtendConfig, PublishedConfig, ReleaseConfig, SourceConfig, recipe_config
from pipelines.orchestration.graph import BUILD, asset_key, earlier_stages
from pipelines.orchestration.instance import leave_as_it_was
from pipelines.orchestration.messages import expected_failures, log, warn
from pipelines.orchestration.metadata import materialized
from pipelines.orchestration.outputs import (
    find_input,
    load_output,
    made_in_this_run,
    output_path,
    run_folder,
    save_output,
)
from pipelines.orchestration.resources import Compute, Hub, Repositories, Workspace
from pipelines.orchestration.scores import score_release
from pipelines.sources.source import Source
from pipelines.sources.user_dataset import user_source
from pipelines.stages.media.executors import open_executor
from pipelines.stages.media.prepare_media import prepare_media
from pipelines.stages.records import Parsed, parse_source
from pipelines.stages.release import overview
from pipelines.stages.release.make_release import make_release
from pipelines.stages.source import download_source, generate_sample, read_source_dir
from pipelines.stages.splits.extending import Extended, read_extended
from pipelines.stages.splits.split_items import split_items

Context = dg.AssetExecutionContext
Result = dg.MaterializeResult[None]
AssetDecorator = Callable[[Callable[..., Any]], dg.AssetsDefinition]


def build_job(name: str) -> Any:  # Dagster does not export the type
    return dg.define_asset_job(
        f"build_{name}",
        selection=[asset_key(name, stage) for stage in (*BUILD, "scores")],
        description=f"Build a release of {name}, and score the baselines and controls on it. It publishes nothing.",
    )


def dataset_assets(loaded: Source, toml: Path | None = None, *, is_fresh: bool = False) -> list[dg.AssetsDefinition]:
    """Return a dataset's assets: source, records, media, splits, release, scores and published, in that order.

    A user's source is read again from `toml` when an asset runs, unless it `is_fresh`: loaded for this one run.
    """
    name = loaded.name
    code_versions = versions.code_versions(loaded, toml)
    MediaConfig: Any = recipe_config(loaded.recipe.media_settings(loaded.contract.medium))
    SplitsConfig: Any = recipe_config(loaded.recipe.split_settings(), ExtendConfig)

    def current() -> Source:
        source = user_source(toml) if toml and not is_fresh else loaded
        if source.name != name:
            raise OpenFarmError(f"{toml} now describes {source.name}. Choose Reload definitions.")
        return source

    def stage(stage_name: str, **options: Any) -> AssetDecorator:
        key, deps = asset_key(name, stage_name), [asset_key(name, earlier) for earlier in earlier_stages(stage_name)]
        version = code_versions[stage_name]
        decorator: AssetDecorator = dg.asset(key=key, group_name=name, deps=deps, code_version=version, **options)
        return decorator

    def upstream(context: Context, workspace: Workspace) -> Path:
        return find_input(context, workspace.home, code_versions)

    @stage("source")
    def source_files(
        context: Context, config: SourceConfig, workspace: Workspace, repositories: Repositories
    ) -> Result:
        """Get the source's files, and check them against the pinned checksums."""
        home, allow = workspace.home, config.allow_unverified
        with expected_failures(name):
            read_pins(workspace.lock_path(synthetic=config.sample))  # damage should not wait for an hour's download
            source = current()
            if config.sample:
                _tag_as_synthetic(context)
                files = generate_sample(source, run_folder(home, context.run.run_id) / name)
            elif repositories.source_dir:
                source_dir = Path(repositories.source_dir).expanduser().absolute()
                files = read_source_dir(source, source_dir, allow, home.cache)
            else:
                files = download_source(
                    source, home.downloads, repositories.zenodo_url, repositories.mendeley_url, allow, home.cache
                )
            log(context, f"{len(files.members):,} source file(s); {files.check}" if files.members else files.check)
            warn(context, files.warnings)
            checked = versions.CheckedSource(files, versions.of_source(source, files))
            path = save_output(output_path(context, home), checked)
            return materialized(checked.version, metadata.of_source(files), path=path)

    @stage("records")
    def records(context: Context, workspace: Workspace) -> Result:
        """Read the labels and groups from file names and tables."""
        with expected_failures(name):
            source, checked = current(), load_output(upstream(context, workspace), versions.CheckedSource)
            if not is_fresh:
                versions.require_unchanged(source, checked)
            parsed = parse_source(source, checked.files)
            warn(context, parsed.draft.warnings)
            path = save_output(output_path(context, workspace.home), parsed)
            return materialized(versions.of_records(parsed), metadata.of_records(parsed), path=path)

    @stage("media")
    def media(context: Context, config: MediaConfig, workspace: Workspace, compute: Compute) -> Result:
        """Make the clips, pictures, spectrograms and measurements, or take them from the cache."""
        home = workspace.home
        with expected_failures(name):
            recipe = loaded.recipe.changed(config.model_dump())
            parsed = load_output(upstream(context, workspace), Parsed)
            executor = partial(open_executor, compute.workers, compute.dask_address)
            decoded, count = prepare_media(parsed, recipe, home.cache, run_folder(home, context.run.run_id), executor)
            log(context, f"{len(decoded.items):,} items; {count:,} file(s) decoded")
            warn(context, decoded.draft.warnings)
            path = save_output(output_path(context, home), decoded)
            return materialized(file_digest(path), metadata.of_media(decoded, count, home), path=path)

    @stage("splits")
    def splits(context: Context, config: SplitsConfig, workspace: Workspace) -> Result:
        """Drop copies, put whole groups into training or test, and pick the balanced subsets."""
        home = workspace.home
        with expected_failures(name):
            decoded = load_output(upstream(context, workspace), Decoded)
            # The classes are those that were read, whatever a user's table says by now.
            source = replace(current(), contract=decoded.draft.contract)
            recipe = source.recipe.changed(config.model_dump(exclude={"extend"}))
            earlier = Extended()
            if reference := config.extend or source.extend:
                lock_path = workspace.lock_path(synthetic=decoded.draft.source.synthetic)
                earlier = read_extended(reference, decoded, home, lock_path)
            divided = split_items(decoded, source, recipe, home.cache, earlier)
            if earlier.name:
                log(context, f"kept the sides of {earlier.name}")
            if reasons := [f"{count:,} {reason}" for reason, count in count_reasons(divided.draft.dropped).items()]:
                log(context, f"dropped {', '.join(reasons)} (manifest.json names each)")
            warn(context, divided.draft.warnings)
            log(context, f"held out: {overview.held_out_groups(divided)}")
            path = save_output(output_path(context, home), divided)
            return materialized(file_digest(path), metadata.of_splits(divided, earlier.name), path=path)

    @stage(
        "release",
        check_specs=[
            dg.AssetCheckSpec(gate, asset=[name, "release"], description=description, blocking=True)
            for gate, description in GATES.items()
        ],
    )
    def release(
        context: Context, config: ReleaseConfig, workspace: Workspace
    ) -> Iterator[Result | dg.AssetCheckResult]:
        """Write the release folder, and keep and pin it only if it passes every check."""
        with expected_failures(name):
            path = upstream(context, workspace)
            divided = load_output(path, Divided)
            lock_path = workspace.lock_path(synthetic=divided.draft.source.synthetic)
            key = versions.digest(["release", versions.installation_version(), file_digest(path)])
            try:
                made = make_release(divided, workspace.home, lock_path, update_lock=config.update_lock, cache_key=key)
            except GatesFailed as failure:
                yield from map(_check_result, failure.results)
                raise
        warn(context, made.warnings)
        yield materialized(made.release_id, metadata.of_release(divided, made), folder=made.folder)
        yield from map(_check_result, made.gates)

    @stage("scores")
    def scores(context: Context, workspace: Workspace) -> Result:
        """Score the feature baseline on every fold, beside the controls, which are not given the call itself."""
        with expected_failures(name):
            built = open_folder(upstream(context, workspace))
            if built.synthetic:
                _tag_as_synthetic(context)
            scored = score_release(built, workspace.home)
            log(context, f"scores\n{scored.printed}")
            return materialized(
                versions.of_scores(scored.tasks), metadata.of_scores(built, scored), report=scored.report
            )

    @stage("published", output_required=False)
    def published(context: Context, config: PublishedConfig, workspace: Workspace, hub: Hub) -> Iterator[Result]:
        """Publish the release to the Hugging Face Hub. A run that also builds it needs a namespace or repo for that."""
        if not (config.repo or hub.namespace) and made_in_this_run(context, asset_key(name, "release")):
            cause = "not published: a run that also builds publishes only with "
            log(context, cause, Flag("--namespace"), " or ", Flag("--repo"))
            leave_as_it_was(context)
            return
        from pipelines.stages.published.destination import choose_repo
        from pipelines.stages.published.publish_release import publish_release

        def confirm_public(columns: Sequence[str]) -> bool:
            if not config.free_text_reviewed:
                raise OpenFarmError(
                    f"Nothing was published. These columns are free text and may name people: {', '.join(columns)}. "
                    f"Read them in {built.location}, then set free_text_reviewed."
                )
            return True

        with expected_failures(name):
            built = open_folder(upstream(context, workspace))
            lock_path = workspace.lock_path(synthetic=built.synthetic)
            done = publish_release(
                built,
                config.repo or choose_repo(name, lock_path, hub.namespace),
                lock_path=lock_path,
                public=config.public,
                tag=config.tag or None,
                allow=config.allow,
                dry_run=config.dry_run,
                confirm_public=confirm_public,
            )
        outcome = done.describe(dry_run=config.dry_run)
        log(context, outcome)
        if config.dry_run:
            leave_as_it_was(context)
        else:
            shown = metadata.of_published(built, done.repo, str(done.commit), outcome)
            yield materialized(f"{done.repo}@{done.commit}", shown)

    return [source_files, records, media, splits, release, scores, published]


def _tag_as_synthetic(context: Context) -> None:
    context.instance.add_run_tags(context.run.run_id, {"data": "synthetic"})


def _check_result(gate: GateResult) -> dg.AssetCheckResult:
    shown = {} if gate.passed else {"problems": list(gate.problems[:100])}
    return dg.AssetCheckResult(check_name=gate.name, passed=gate.passed, metadata=shown)
