"""Runs `python -m evals.compare`."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

from data_contracts.support.console import printable, run_command


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m evals.compare",
        description="Say whether the first run beats the second on the same rows, and how sure that is.",
    )
    parser.add_argument(
        "runs", nargs=2, type=Path, metavar="RUN", help="a folder written by evals.run, vf-eval or prime eval run"
    )
    parser.add_argument(
        "--metric", metavar="NAME", help="the metric that decides who leads, such as group_balanced_accuracy"
    )
    parser.add_argument(
        "--common-rows", action="store_true", help="compare runs on two releases of a dataset, on the rows of both"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    args = parser.parse_args(argv)
    return run_command(lambda: _compare(args))


def _compare(args: argparse.Namespace) -> int:
    from evals.compare.comparison import compare_runs, format_comparison

    comparison = compare_runs(*args.runs, metric=args.metric, common_rows=args.common_rows)
    print(json.dumps(comparison.model_dump(mode="json")) if args.json else printable(format_comparison(comparison)))
    return 0
