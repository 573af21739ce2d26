"""Runs the command line in another process, which may meet a fault at its nth change to the disk.

Where it can, that process is forked from one that has imported Dagster, which takes longer than a small build.
"""

import errno
import itertools
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

from pipelines.cli import main
from tests.pipelines.building import Outcome

if sys.platform == "linux":
    PROCESSES = multiprocessing.get_context("forkserver")
    PROCESSES.set_forkserver_preload(["pipelines.cli.build"])
else:
    PROCESSES = multiprocessing.get_context("spawn")


def inject(fault, point, state):
    changes = itertools.count(1)  # of all threads

    def on_event(event, args):
        writes = event in ("os.rename", "os.mkdir") or (event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR))
        if writes and str(args[0]).startswith(str(state)):
            number = next(changes)
            if fault == "count":
                os.write(2, f"change {number} {event}\n".encode())
            elif fault == "kill" and number == point:
                os._exit(137)
            elif fault == "full" and number >= point:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(args[0]))

    if fault == "short":  # writes stop partway through a file, also those of native code
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (point, point))
    sys.addaudithook(on_event)


def in_child(args, state, fault, point, outputs):
    os.environ.update(OPENFARM_HOME=str(state / "home"), OPENFARM_LOCK=str(state / "openfarm.lock"))
    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    inject(fault, point, state)
    sys.exit(main(args))


def run_apart(*args, state, fault=None, point=0):
    """Run a command on the home and the lock file in the folder `state`."""
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, name) for name in ("out", "err")]
        child = PROCESSES.Process(target=in_child, args=(list(map(str, args)), state, fault, point, outputs))
        child.start()
        try:
            child.join()
        finally:
            child.kill()
        return Outcome(child.exitcode, *(path.read_text("utf-8", "replace") for path in outputs))
