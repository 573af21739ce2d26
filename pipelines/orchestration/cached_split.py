"""Skipping the split where nothing that decides it has changed. The gates still judge what it gave."""

import io
from dataclasses import fields

from data_contracts.support.files import sha256
from pipelines.core.cache import Cache, Prepared
from pipelines.core.draft import Draft
from pipelines.core.recipe import Recipe
from pipelines.orchestration.draft_lines import draft_lines, read_draft
from pipelines.orchestration.versions import digest, installation_version
from pipelines.sources.source import Source
from pipelines.stages.splits.extending import Extended
from pipelines.stages.splits.split_items import split_items


def cached_split(draft: Draft, source: Source, recipe: Recipe, cache: Cache) -> Draft:
    """For a build that extends nothing. One that does also depends on files and repositories outside the cache."""
    declared = [getattr(source, field.name) for field in fields(source) if field.name != "origin"]
    settings = [repr(value) for value in (recipe, *declared) if not callable(value)]
    key = digest(["splits", installation_version(), settings, sha256(b"".join(draft_lines(draft)))])
    if stored := cache.get(key):
        return read_draft(io.BytesIO(stored.media["draft"]))
    split = split_items(draft, source, recipe, cache, Extended())
    cache.put(key, Prepared(media={"draft": b"".join(draft_lines(split))}))
    return split
