"""From records to items: prepare the files that the cache lacks, and collect the measurements."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, as_completed
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from data_contracts.support.files import sha256
from data_contracts.support.progress import progress_bar
from pipelines.core.cache import Cache, Prepared
from pipelines.core.draft import Draft, Item, drop, refuse_if_many_failed
from pipelines.core.recipe import RECIPE_VERSION, Recipe
from pipelines.core.record import Record
from pipelines.stages.media.worker import MediaInput, WorkerConfig, library_versions, prepare_batch
from pipelines.stages.records import Parsed

# Enough work to outweigh handing it over, and little enough to share out evenly.
_BATCH_FILES = 32
_BATCH_BYTES = 8 * 2**20


def prepare_media(
    parsed: Parsed,
    recipe: Recipe,
    cache: Cache,
    scratch: Path,
    executor: Callable[[], AbstractContextManager[Executor]],
) -> tuple[Draft, int]:
    """The draft with its items, and how many files had to be decoded."""
    contract = parsed.draft.contract
    settings = recipe.media_settings(contract.medium)
    config = WorkerConfig(
        cache, scratch, contract.medium == "audio", recipe, contract.max_frequency_hz, library_versions()
    )
    shared_key = json.dumps([contract.medium, settings, config.max_frequency_hz, config.versions], sort_keys=True)
    inputs = [_media_input(record, shared_key) for record in parsed.records]

    missing = [
        media_input
        for media_input in {media_input.key: media_input for media_input in inputs if media_input}.values()
        if cache.get(media_input.key) is None
    ]
    if missing:
        cache.folder.mkdir(parents=True, exist_ok=True)
        with executor() as pool, progress_bar(f"Decoding {contract.name}", len(missing)) as bar:
            for done in as_completed([pool.submit(prepare_batch, config, batch) for batch in _batches(missing)]):
                bar.update(done.result())

    items, dropped = [], list(parsed.draft.dropped)
    for record, row_id, media_input in zip(
        parsed.records, _row_ids(contract.name, parsed.records), inputs, strict=True
    ):
        prepared = cache.require(media_input.key) if media_input else Prepared()
        if prepared.failure:
            dropped.append(drop(record.source_path, *prepared.failure))
            continue
        values = record.values | prepared.values
        key, has_signature = media_input.key if media_input else None, prepared.signature is not None
        items.append(Item(row_id, record.source_path, record.groups, record.side, values, key, has_signature))
    draft = replace(
        parsed.draft, items=items, dropped=dropped, warnings=[], recipe={"version": RECIPE_VERSION, **settings}
    )
    refuse_if_many_failed(draft)
    return draft, len(missing)


def _media_input(record: Record, shared_key: str) -> MediaInput | None:
    if record.media is None:
        return None
    picture = record.spectrogram.sha256 if record.spectrogram else None
    key = sha256(f"{shared_key} {record.media.sha256} {picture} {_part(record)}")
    return MediaInput(key, record.media, record.spectrogram, record.span, record.channel)


def _part(record: Record) -> str:
    """Which part of its file a record is."""
    return str(record.span) if record.channel is None else f"{record.span} channel {record.channel}"


def _row_ids(dataset: str, records: list[Record]) -> Iterator[str]:
    """From the source's content and not its name, label or position, so that an id hints at nothing and lasts."""
    seen: Counter[str] = Counter()
    for record in records:
        if record.media:
            yield sha256(f"{dataset} {record.media.sha256} {_part(record)}")[:16]
        else:
            seen[record.key] += 1
            yield sha256(f"{dataset} {record.key} {seen[record.key]}")[:16]


def _batches(inputs: list[MediaInput]) -> Iterator[list[MediaInput]]:
    batch: list[MediaInput] = []
    for media_input in inputs:
        batch.append(media_input)
        if len(batch) >= _BATCH_FILES or sum(queued.media.size for queued in batch) >= _BATCH_BYTES:
            yield batch
            batch = []
    if batch:
        yield batch
