"""The assets of one dataset, and what each is made from."""

import dagster as dg

BUILD = ("source", "records", "media", "splits", "release")
STAGES = (*BUILD, "scores", "published")


def earlier_stages(stage: str) -> tuple[str, ...]:
    """An asset depends on all of these, as Dagster marks only the direct children of a change as Unsynced."""
    return BUILD[: BUILD.index(stage)] if stage in BUILD else BUILD


def asset_key(name: str, stage: str) -> dg.AssetKey:
    return dg.AssetKey([name, stage])
