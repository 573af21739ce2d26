"""Getting results for inputs: from the cache, or else from workers, which start only if there is work."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, as_completed
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field

from data_contracts.contract import Value
from data_contracts.support.progress import progress_bar
from pipelines.core.cache import Prepared
from pipelines.core.draft import Reason
from pipelines.stages.media.notes import Notes, split_notes
from pipelines.stages.media.worker import MediaInput, WorkerConfig, prepare_batch

# Enough work to outweigh handing it over, and little enough to share out evenly.
_BATCH_FILES = 32
_BATCH_BYTES = 8 * 2**20


@dataclass(frozen=True, slots=True)
class Result:
    """A cache entry without its media, which would not fit in memory."""

    key: str | None = None
    values: dict[str, Value] = field(default_factory=dict)
    notes: Notes = field(default_factory=Notes)
    has_signature: bool = False
    failure: tuple[Reason, str] | None = None


class Dispatcher:
    def __init__(
        self,
        config: WorkerConfig,
        title: str,
        executor: Callable[[], AbstractContextManager[Executor]],
        stack: ExitStack,
    ) -> None:
        """The executor stays open until `stack` closes."""
        self._config, self._title, self._open_executor, self._stack = config, title, executor, stack
        self._pool: Executor | None = None
        self.computed: set[str] = set()
        """The keys that the cache lacked."""

    def results(self, inputs: Iterable[MediaInput]) -> dict[str, Result]:
        """By key."""
        cache, results, missing = self._config.cache, {}, []
        for key, media_input in {media_input.key: media_input for media_input in inputs}.items():
            if prepared := cache.get(key):
                results[key] = _result(key, prepared)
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
            self.computed.update(each.key for each in missing)
        return results


def _result(key: str, prepared: Prepared) -> Result:
    return Result(key, *split_notes(prepared.values), prepared.signature is not None, prepared.failure)


def _batches(inputs: list[MediaInput]) -> Iterator[list[MediaInput]]:
    """The calls of one recording stay together and in order, so that it is read once."""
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
