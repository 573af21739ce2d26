"""Where the per-file work runs: in this process, in local ones, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager

from data_contracts.errors import OpenFarmError

# Each worker holds a decoded clip and the libraries, and disks stop keeping up.
_MOST_DEFAULT_WORKERS = 8


def open_executor(workers: int = 0, dask_address: str | None = None) -> AbstractContextManager[Executor]:
    """`workers=0` takes one for each processor."""
    if dask_address:
        return _on_dask(dask_address)
    return _locally(workers or min(os.cpu_count() or 1, _MOST_DEFAULT_WORKERS))


@contextmanager
def _locally(workers: int) -> Iterator[Executor]:
    executor = (
        ThreadPoolExecutor(1)
        if workers == 1
        else ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _follow_parent)
    )
    try:
        yield executor
    except BrokenExecutor as error:
        raise OpenFarmError(
            "A worker process was killed, perhaps for lack of memory. Finished files are cached: "
            "build again, with fewer --workers if it recurs."
        ) from error
    finally:
        executor.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """Leave Ctrl-C to the build, and end when it does, even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


@contextmanager
def _on_dask(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise OpenFarmError("--dask needs the dask extra: pip install '.[dask]' in the checkout.") from error
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OpenFarmError(f"No Dask scheduler answers at {address}. Start one with `dask scheduler`.") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=60)
        except TimeoutError as error:
            raise OpenFarmError(f"The cluster has no workers. Start some with `dask worker {address}`.") from error
        try:
            yield client.get_executor(pure=False)
        except KilledWorker as error:
            raise OpenFarmError(
                "Dask workers kept dying on the same files. See their logs, and build again."
            ) from error
