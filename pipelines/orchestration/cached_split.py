"""Skipping the split where nothing that decides it has changed. The gates still judge what it gave."""

from dataclasses import fields

from pydantic import TypeAdapter

from data_contracts.support.files import sha256
from pipelines.core.cache import Cache, Prepared
from pipelines.core.draft import Draft
from pipelines.core.recipe import Recipe
from pipelines.orchestration.versions import digest, installation_version
from pipelines.sources.source import Source
from pipelines.stages.splits.extending import Extended
from pipelines.stages.splits.split_items import split_items


def cached_split(draft: Draft, source: Source, recipe: Recipe, cache: Cache) -> Draft:
    """For a build that extends nothing. One that does also depends on files and repositories outside the cache."""
    adapter = TypeAdapter(Draft)
    declared = [getattr(source, field.name) for field in fields(source) if field.name != "origin"]
    settings = [repr(value) for value in (recipe, *declared) if not callable(value)]
    key = digest(["splits", installation_version(), settings, sha256(adapter.dump_json(draft))])
    if stored := cache.get(key):
        return adapter.validate_json(stored.media["draft"])
    split = split_items(draft, source, recipe, cache, Extended())
    cache.put(key, Prepared(media={"draft": adapter.dump_json(split)}))
    return split
