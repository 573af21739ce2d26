"""Opens the place where the work on each file runs: this process, local processes or a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager

from data_contracts.errors import Flag, OpenFarmError
from data_contracts.support.processors import processors
from pipelines.stages.media.cluster import on_dask

# Each worker holds a decoded clip and the libraries, and disks stop keeping up.
_MOST_DEFAULT_WORKERS = 8


def open_executor(workers: int = 0, dask_address: str | None = None) -> AbstractContextManager[Executor]:
    """Open the Dask cluster if there is an address, and else local workers: at most one for each processor."""
    if dask_address:
        return on_dask(dask_address)
    return _locally(min(workers or _MOST_DEFAULT_WORKERS, processors()))


@contextmanager
def _locally(workers: int) -> Iterator[Executor]:
    executor = (
        ThreadPoolExecutor(1)
        if workers == 1
        else ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker)
    )
    try:
        yield executor
    except BrokenExecutor as error:
        raise OpenFarmError(
            "A worker process was killed, perhaps for lack of memory. Finished files are cached: "
            "build again, with fewer ",
            Flag("--workers"),
            ' if it recurs. If a script of yours started the build, put that call under `if __name__ == "__main__":`, '
            "since each worker imports the script.",
        ) from error
    finally:
        executor.shutdown(cancel_futures=True)


def _start_worker() -> None:
    # NumPy reads these as it loads, and would otherwise start a thread for each processor of the machine.
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    _follow_parent()


def _follow_parent() -> None:
    """Make a worker ignore Ctrl-C, which the build handles, and end when the build does, even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
