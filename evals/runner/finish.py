"""What a run comes to: `summary.json`, `report.html`, and the table that the runner prints."""

from collections.abc import Sequence
from pathlib import Path

from data_contracts.files import write_atomically
from data_contracts.stored import to_json
from evals.baselines.beside import BASELINES_FILE, answer_beside
from evals.run_folder import read_plan, read_results
from evals.summary.document import Summary
from evals.summary.scoring import summarize
from evals.summary.table import format_summary
from evals.summary.warnings import interval_notice
from evals.task import Task

__all__ = ["Summary", "finish_run", "format_summary", "interval_notice"]

SUMMARY_FILE = "summary.json"
REPORT_FILE = "report.html"


def finish_run(folder: Path, tasks: Sequence[Task]) -> Summary:
    """Score what the folder holds, complete or not, and write the baselines' answers, the summary and the report."""
    # Imported here, as the report in turn imports this package.
    from evals.report.page import write_page
    from evals.report.runs import Run

    plan, results = read_plan(folder), read_results(folder)
    baselines = answer_beside(plan, results, tasks)
    write_atomically(folder / BASELINES_FILE, to_json(baselines))
    summary = summarize(plan, results, baselines)
    write_atomically(folder / SUMMARY_FILE, summary.model_dump_json(indent=1) + "\n")
    write_page(folder / REPORT_FILE, [Run(folder, plan, results, summary, tasks)])
    return summary
