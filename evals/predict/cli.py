"""Runs `python -m evals.predict`."""

import argparse
import math
from collections.abc import Sequence
from pathlib import Path

from data_contracts.errors import UsageError
from data_contracts.support.console import run_command

_SHORTEST_WINDOW_S = 0.05


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m evals.predict",
        description="Label new files with the model of a run of baseline/features or of a probe.",
        epilog="exit status: 0 all labelled, 1 refused or some could not be read, 2 wrong usage",
    )
    parser.add_argument("run", type=Path, metavar="RUN", help="the run's folder")
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a file, a folder, or a table of fields")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE.csv", help="the table to write")
    parser.add_argument("--window", type=float, metavar="SECONDS", help="label each stretch of this length by itself")
    args = parser.parse_args(argv)
    return run_command(lambda: _predict(args.run, args.paths, args.output, args.window))


def _predict(run: Path, paths: Sequence[Path], output: Path, window: float | None) -> int:
    if output.suffix.lower() != ".csv" or output.is_dir():
        raise UsageError(f"-o needs a file name that ends in .csv, not {output}.")
    if output.resolve() in [path.resolve() for path in paths]:
        raise UsageError(f"{output} is one of the inputs. Choose another name for -o.")
    if window is not None and not _SHORTEST_WINDOW_S <= window < math.inf:
        raise UsageError(f"--window needs a number of seconds from {_SHORTEST_WINDOW_S} up, not {window}.")
    from evals.predict.labelling import label_files

    return 0 if label_files(run, paths, output, window) else 1
