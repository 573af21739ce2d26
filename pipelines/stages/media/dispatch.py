"""Hands the files that the cache lacks to workers, in batches."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, as_completed
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field

from data_contracts.contract import Value
from data_contracts.support.progress import progress_bar
from pipelines.core.cache import CacheEntry, Notes
from pipelines.core.draft import Reason
from pipelines.stages.media.worker import MediaInput, WorkerConfig, prepare_batch

# Enough work to outweigh handing it over, and little enough to share out evenly.
_BATCH_FILES = 32
_BATCH_BYTES = 8 * 2**20

OpenExecutor = Callable[[], AbstractContextManager[Executor]]


@dataclass(frozen=True, slots=True)
class MediaResult:
    """Holds a cache entry without its media, which would not fit in memory for a whole dataset."""

    key: str | None = None
    values: dict[str, Value] = field(default_factory=dict)
    notes: Notes = field(default_factory=Notes)
    has_signature: bool = False
    failure: tuple[Reason, str] | None = None


class Dispatcher:
    """Gets results from the cache, and starts workers for those that it lacks. They run until `stack` closes."""

    def __init__(self, config: WorkerConfig, title: str, open_executor: OpenExecutor, stack: ExitStack) -> None:
        self._config, self._title, self._open_executor, self._stack = config, title, open_executor, stack
        self._pool: Executor | None = None
        self.computed_keys: set[str] = set()

    def results(self, inputs: Iterable[MediaInput]) -> dict[str, MediaResult]:
        """Return the result for each input, by its key."""
        cache, results, missing = self._config.cache, {}, []
        for key, media_input in {media_input.key: media_input for media_input in inputs}.items():
            if entry := cache.get(key):
                results[key] = _result(key, entry)
            else:
                missing.append(media_input)
        if missing:
            cache.folder.mkdir(parents=True, exist_ok=True)
            pool = self._pool = self._pool or self._stack.enter_context(self._open_executor())
            batches = {pool.submit(prepare_batch, self._config, batch): batch for batch in _batches(missing)}
            with progress_bar(self._title, len(missing)) as bar:
                for done in as_completed(batches):
                    bar.update(done.result())
                    results |= {each.key: _result(each.key, cache.require(each.key)) for each in batches[done]}
            self.computed_keys.update(each.key for each in missing)
        return results


def _result(key: str, entry: CacheEntry) -> MediaResult:
    return MediaResult(key, entry.values, entry.notes, entry.signature is not None, entry.failure)


def _batches(inputs: list[MediaInput]) -> Iterator[list[MediaInput]]:
    """Yield batches in which the calls of one recording stay together and in order, so that it is read once."""
    by_file = defaultdict(list)
    for media_input in inputs:
        by_file[media_input.media.sha256].append(media_input)
    batch: list[MediaInput] = []
    size = 0
    for of_one_file in by_file.values():
        batch += sorted(of_one_file, key=lambda media_input: media_input.span or (0, 0))
        size += of_one_file[0].media.size
        if len(batch) >= _BATCH_FILES or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
