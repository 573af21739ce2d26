"""Spreads work over the processors that this process may use.

The libraries' own threads spin while they wait for each other, so two runs at once took four times as long as one.
Here each thread has its own row or fold and needs no other, and a result does not depend on how many there are.
"""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar

from data_contracts.support.processors import processors

Item = TypeVar("Item")
Done = TypeVar("Done")

# Each thread holds a row's activations or a fold's matrices, which can take a gigabyte.
_MOST_THREADS = 8
_WAITING_FOR_EACH_THREAD = 4


@cache
def thread_count() -> int:
    return min(processors(), _MOST_THREADS)


def one_blas_thread() -> AbstractContextManager[object]:
    """Keep NumPy's and SciPy's linear algebra on the thread that calls it, until the block ends."""
    limit: AbstractContextManager[object] = _thread_pools().limit(limits=1, user_api="blas")
    return limit


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401  # It has a BLAS of its own, and only one that is loaded can be found.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def in_threads(work: Callable[[Item], Done], items: Iterable[Item]) -> Generator[Done, None, None]:
    """Yield each item's result, in order. Items are taken by the calling thread, and only a few ahead of their turn."""
    threads = thread_count()
    waiting: deque[Future[Done]] = deque()
    with one_blas_thread():
        pool = ThreadPoolExecutor(threads)
        try:
            for item in items:
                waiting.append(pool.submit(work, item))
                if len(waiting) > _WAITING_FOR_EACH_THREAD * threads:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
