"""Runs `python -m evals.report`."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from data_contracts.errors import UsageError
from data_contracts.support.console import printable, run_command

_PAGES, _FIGURES = (".html", ".htm"), (".svg", ".pdf")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m evals.report",
        description="Say which run is best, what was shown of it and what to do next: on one offline page, or as "
        "tables or a figure for a paper.",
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
        help="FILE.html for the page, .csv for the scores, .md for a table and a methods paragraph, .svg or .pdf for "
        "a figure (default: report.html)",
    )
    parser.add_argument("--metric", metavar="NAME", help="the metric to rank by, such as group_balanced_accuracy")
    parser.add_argument(
        "--by", action="append", default=[], metavar="COLUMN", help="break the scores down by a column; may be repeated"
    )
    parser.add_argument(
        "--pool",
        action="extend",
        type=lambda text: [name.strip() for name in text.split(",")],
        default=[],
        metavar="COLUMN[,COLUMN]",
        help="also score one decision for each set of rows that share these columns and a label",
    )
    args = parser.parse_args(argv)
    return run_command(lambda: _report(args.runs, args.output, args.metric, list(dict.fromkeys(args.by)), args.pool))


def _report(paths: Sequence[Path], output: Path, metric: str | None, by: Sequence[str], pool: Sequence[str]) -> int:
    suffix = output.suffix.lower()
    if suffix not in (*_PAGES, *_FIGURES, ".csv", ".md") or output.is_dir():
        raise UsageError(f"-o needs a file name that ends in .html or .csv, or .md, .svg or .pdf, not {output}.")
    if (by or pool) and suffix in _FIGURES:
        raise UsageError("The figure draws the leaderboard alone. For --by or --pool, write a .html, .csv or .md file.")
    from evals.report.boards import make_boards
    from evals.report.columns import check_column
    from evals.report.markdown import write_markdown
    from evals.report.page import write_page
    from evals.report.spreadsheet import write_csv
    from evals.runner.saved_runs import load_runs
    from evals.scores.metrics import check_metric

    check_metric(metric)
    boards = make_boards(load_runs(paths), metric)
    for column, flag in (dict.fromkeys(by, "--by") | dict.fromkeys(pool, "--pool")).items():
        check_column(boards, column, flag)
    if suffix in _FIGURES:
        from evals.report.figure import write_figure

        write_figure(output, boards)
    else:
        {".csv": write_csv, ".md": write_markdown}.get(suffix, write_page)(output, boards, by, pool)
    print(printable(str(output)))
    return 0
