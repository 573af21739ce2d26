"""Turns records into items, by preparing each one's media and collecting the measurements."""

import json
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from data_contracts.errors import list_some
from data_contracts.media.findings import Finding
from data_contracts.support.files import sha256
from pipelines.core.cache import Cache
from pipelines.core.draft import Decoded, Item, drop, refuse_if_many_failed
from pipelines.core.recipe import RECIPE_VERSION, Recipe
from pipelines.core.record import Record
from pipelines.stages.media.dispatch import Dispatcher, MediaResult, OpenExecutor
from pipelines.stages.media.shared_scale import on_shared_scale
from pipelines.stages.media.twins import find_twins, join_twins, opening_inputs, sound_links, twin_warnings
from pipelines.stages.media.worker import MediaInput, WorkerConfig, worker_versions
from pipelines.stages.records import Parsed


def prepare_media(
    parsed: Parsed, recipe: Recipe, cache: Cache, scratch: Path, executor: OpenExecutor
) -> tuple[Decoded, int]:
    """Return the items, and how many files had to be decoded because the cache lacked them."""
    contract = parsed.draft.contract
    settings = recipe.media_settings(contract.medium) | recipe.model_dump(include={"video"}, exclude_defaults=True)
    config = WorkerConfig(
        cache, scratch, contract.medium == "audio", recipe, contract.max_frequency_hz, worker_versions()
    )
    shared_key = json.dumps([contract.medium, settings, config.max_frequency_hz, config.versions], sort_keys=True)
    inputs = [_media_input(record, shared_key) for record in parsed.records]
    of_rows = [media_input for media_input in inputs if media_input]
    openings = opening_inputs(parsed.records) if config.is_audio else []

    with ExitStack() as stack:
        workers = Dispatcher(config, f"Decoding {contract.name}", executor, stack)
        results = workers.results([*openings, *of_rows])
        twins = find_twins(openings, results, workers)
        scaled, limits, scale = on_shared_scale(of_rows, results, workers)
    shutil.rmtree(cache.unpacked, ignore_errors=True)  # What is left needed no decoding.
    results |= scaled
    decoded_keys = {each.key for each in of_rows if {each.key, results[each.key].key} & workers.computed_keys}
    records, links = join_twins(parsed.records, twins)

    items, dropped, files_with = [], list(parsed.draft.dropped), defaultdict(set)
    for record, row_id, media_input in zip(records, _row_ids(contract.name, records), inputs, strict=True):
        result = results[media_input.key] if media_input else MediaResult()
        if result.failure:
            dropped.append(drop(record.source_path, *result.failure))
            continue
        values = record.values | result.values
        items.append(
            Item(row_id, record.source_path, record.groups, record.side, values, result.key, result.has_signature)
        )
        for name in result.notes.findings:
            files_with[Finding[name]].add(record.media.name if record.media else record.source_path)

    if rescaled := files_with[Finding.TOO_LOUD] | files_with[Finding.TOO_FAINT]:
        limits.append(
            f"{len(rescaled):,} source file(s) were turned up or down to fit 16 bits, so the level of their clips is "
            "not the source's."
        )
    contract = contract.model_copy(update={"limits": (*contract.limits, *limits)})
    warnings = [*_warnings(files_with), *twin_warnings(twins)]
    draft = replace(parsed.draft, contract=contract, dropped=dropped, warnings=warnings)
    refuse_if_many_failed(draft)
    links = [*parsed.links, *links, *sound_links(parsed.records, results)]
    return Decoded(draft, items, links, {"version": RECIPE_VERSION, **settings, **scale}), len(decoded_keys)


def _warnings(files_with: Mapping[Finding, set[str]]) -> list[str]:
    return [
        f"{len(names):,} file(s) {finding.value}: {list_some(sorted(names), limit=5)}."
        for finding in Finding
        if (names := files_with.get(finding))
    ]


def _media_input(record: Record, shared_key: str) -> MediaInput | None:
    if record.media is None:
        return None
    picture = record.spectrogram.sha256 if record.spectrogram else None
    key = sha256(f"{shared_key} {record.media.sha256} {picture} {_part(record)}")
    return MediaInput(key, record.media, record.spectrogram, record.span, record.channel)


def _part(record: Record) -> str:
    """Name the part of its file that a record covers."""
    return str(record.span) if record.channel is None else f"{record.span} channel {record.channel}"


def _row_ids(dataset: str, records: list[Record]) -> Iterator[str]:
    """Yield an id for each record, made from its content so that it hints at no label and survives renaming."""
    seen: Counter[str] = Counter()
    for record in records:
        if record.media:
            yield sha256(f"{dataset} {record.media.sha256} {_part(record)}")[:16]
        else:
            seen[record.key] += 1
            yield sha256(f"{dataset} {record.key} {seen[record.key]}")[:16]
