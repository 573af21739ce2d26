"""`python -m evals.compare RUN RUN [--json]`"""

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
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    args = parser.parse_args(argv)
    return run_command(lambda: _compare(*args.runs, as_json=args.json))


def _compare(first: Path, second: Path, *, as_json: bool) -> int:
    from evals.compare.comparison import compare_runs
    from evals.compare.text import format_comparison

    comparison = compare_runs(first, second)
    print(json.dumps(comparison.model_dump(mode="json")) if as_json else printable(format_comparison(comparison)))
    return 0
