"""Runs work on a Dask cluster, and notices if it loses its workers or its scheduler."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future, InvalidStateError
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, TypeVar

from data_contracts.errors import Flag, OpenFarmError
from data_contracts.support.console import say

if TYPE_CHECKING:
    from distributed import Client

T = TypeVar("T")

WAIT_SECONDS = 60
_CONNECT_SECONDS = 10
_CLOSE_SECONDS = 2
_POLL_SECONDS = 0.5
_RESUME = "Finished files are cached, so the same command goes on from here."


@contextmanager
def on_dask(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise OpenFarmError(Flag("--dask"), " needs the dask extra: pip install '.[dask]' in the checkout.") from error
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OpenFarmError(f"No Dask scheduler answers at {address}. Start one with `dask scheduler`.") from error
    for part in ("client", "batched", "core", "comm", "comm.tcp", "utils"):
        logging.getLogger(f"distributed.{part}").addFilter(_is_worth_logging)
    executor = _WatchedExecutor(client, address)
    try:
        yield executor
    except KilledWorker as error:
        raise OpenFarmError("Dask workers kept dying on the same files. See their logs, and build again.") from error
    finally:
        executor.shutdown()
        with suppress(OSError):  # the scheduler may be gone
            client.close(timeout=_CLOSE_SECONDS)


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """Filter out the tracebacks that Dask logs when its scheduler goes, which would bury our message."""
    return not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError | OSError))


class _WatchedExecutor(Executor):
    """Fails its futures when the cluster cannot finish them, where Dask's executor would wait for ever."""

    def __init__(self, client: "Client", address: str) -> None:
        self._client, self._address = client, address
        self._executor = client.get_executor(pure=False)
        self._futures: list[Future[Any]] = []
        self._failure: OpenFarmError | None = None
        self._is_over = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()
        self._futures.append(future)
        if self._failure or self._client.status != "running":
            raise self._failure or self._scheduler_lost()
        try:
            self._executor.submit(fn, *args, **kwargs).add_done_callback(lambda done: self._pass_on(done, future))
        except Exception as error:
            if self._client.status == "running":
                raise
            raise self._scheduler_lost() from error
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._is_over.set()

    def _pass_on(self, done: Future[T], future: Future[T]) -> None:
        with suppress(InvalidStateError):  # it has been failed already
            if done.cancelled() or isinstance(done.exception(), CancelledError):
                future.set_exception(self._scheduler_lost())
            elif error := done.exception():
                future.set_exception(error)
            else:
                future.set_result(done.result())

    def _watch(self) -> None:
        deadline = None
        while not self._is_over.wait(_POLL_SECONDS):
            try:
                has_workers = bool(self._client.nthreads(callback_timeout=WAIT_SECONDS))
            except Exception:  # Dask has many ways to say that the connection is gone.
                return self._fail(self._scheduler_lost())
            if has_workers:
                deadline = None
            elif deadline is None:
                deadline = time.monotonic() + WAIT_SECONDS
                say(f"warning: The Dask cluster has no workers. Waiting {WAIT_SECONDS:g} s for one to join.")
            elif time.monotonic() > deadline:
                start = f"Start some with `dask worker {self._address}`."
                return self._fail(OpenFarmError(f"The cluster has no workers. {start} {_RESUME}"))
        return None

    def _fail(self, failure: OpenFarmError) -> None:
        self._failure = failure
        for future in self._futures:
            with suppress(InvalidStateError):  # it is done
                future.set_exception(failure)

    def _scheduler_lost(self) -> OpenFarmError:
        return OpenFarmError(f"The Dask scheduler at {self._address} was lost. Start it again. {_RESUME}")
