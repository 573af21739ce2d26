"""`python -m evals.report RUN... [-o FILE]`"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from data_contracts.errors import UsageError
from data_contracts.support.console import printable, run_command


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m evals.report",
        description="Write one page that ranks runs against the baselines and shows their replies. It works offline.",
    )
    parser.add_argument(
        "runs", nargs="+", type=Path, metavar="RUN", help="a folder written by evals.run, vf-eval or prime eval run"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("report.html"),
        metavar="FILE",
        help="FILE.html for the page, FILE.csv for the leaderboard alone (default: report.html)",
    )
    args = parser.parse_args(argv)
    return run_command(lambda: _report(args.runs, args.output))


def _report(paths: Sequence[Path], output: Path) -> int:
    suffix = output.suffix.lower()
    if suffix not in (".html", ".htm", ".csv") or output.is_dir():
        raise UsageError(f"-o needs a file name that ends in .html or .csv, not {output}.")
    from evals.report.page import write_page
    from evals.report.spreadsheet import write_csv
    from evals.runner.saved_runs import load_runs

    if suffix == ".csv":
        write_csv(output, load_runs(paths, with_data=False))
    else:
        write_page(output, load_runs(paths, with_data=True))
    print(printable(str(output)))
    return 0
