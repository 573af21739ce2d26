import os
import subprocess
import sys
from itertools import count, islice
from threading import Barrier

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from evals.models import threads
from evals.models.threads import in_threads, one_blas_thread


@pytest.fixture(autouse=True)
def two_threads(monkeypatch):
    monkeypatch.setattr(threads, "thread_count", lambda: 2)


def test_items_are_worked_on_together_and_only_a_few_are_taken_ahead():
    items, both = count(), Barrier(2, timeout=30)

    def square(number):
        if number < 2:
            both.wait()
        return number**2

    assert list(islice(in_threads(square, items), 20)) == [number**2 for number in range(20)]
    assert next(items) < 30


def test_an_error_reaches_the_caller_and_the_libraries_get_their_threads_back():
    def blas_threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with one_blas_thread(), threadpool_limits(2, "blas"):
        before = blas_threads()
        assert list(in_threads(lambda _: blas_threads() - {1}, [0])) == [set()]
        with pytest.raises(ZeroDivisionError):
            list(in_threads(lambda number: 1 / number, count(-3)))
        assert blas_threads() == before


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="only Linux confines a process to processors")
def test_a_process_that_is_confined_to_one_processor_takes_one_thread():
    confine = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"
    code = f"{confine}; from evals.models.threads import thread_count; print(thread_count())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "1"
