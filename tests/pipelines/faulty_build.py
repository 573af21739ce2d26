"""`python -m tests.pipelines.faulty_build FAULT POINT ARGS...`: a build that meets a fault at its nth disk change."""

import errno
import itertools
import os
import sys

from pipelines.cli import main


def inject(fault, point):
    state = os.path.dirname(os.environ["OPENFARM_LOCK"])  # noqa: PTH120
    changes = itertools.count(1)  # of all threads

    def on_event(event, args):
        writes = event in ("os.rename", "os.mkdir") or (event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR))
        if writes and str(args[0]).startswith(state):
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


if __name__ == "__main__":
    inject(sys.argv[1], int(sys.argv[2]))
    sys.exit(main(sys.argv[3:]))
