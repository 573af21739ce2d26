"""Names the assets of one dataset, and what each is made from."""

import dagster as dg

BUILD = ("source", "records", "media", "splits", "release")
STAGES = (*BUILD, "scores", "published")


def earlier_stages(stage: str) -> tuple[str, ...]:
    """Return all stages before this one. It depends on each, as Dagster marks only a change's direct children."""
    return BUILD[: BUILD.index(stage)] if stage in BUILD else BUILD


def asset_key(name: str, stage: str) -> dg.AssetKey:
    return dg.AssetKey([name, stage])
