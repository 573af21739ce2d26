"""What a run comes to: `summary.json`, `report.html`, and the table that the runner prints."""

from collections.abc import Sequence
from pathlib import Path

from data_contracts.support.files import write_atomically
from data_contracts.support.stored import to_json
from evals.runs.folder import read_plan, read_results
from evals.scores.baseline_answers import BASELINES_FILE, answer_beside
from evals.scores.summarize import summarize
from evals.scores.summary import Summary
from evals.scores.table import format_summary
from evals.scores.warnings import interval_notice
from evals.tasks.task import Task

__all__ = ["Summary", "finish_run", "format_summary", "interval_notice"]

SUMMARY_FILE = "summary.json"
REPORT_FILE = "report.html"


def finish_run(folder: Path, tasks: Sequence[Task]) -> Summary:
    """Score what the folder holds, complete or not, and write the baselines' answers, the summary and the report."""
    # Imported here, as the report in turn imports this package.
    from evals.report.page import write_page
    from evals.runner.saved_runs import Run

    plan, results = read_plan(folder), read_results(folder)
    baselines = answer_beside(plan, results, tasks)
    write_atomically(folder / BASELINES_FILE, to_json(baselines))
    summary = summarize(plan, results, baselines)
    write_atomically(folder / SUMMARY_FILE, summary.model_dump_json(indent=1) + "\n")
    write_page(folder / REPORT_FILE, [Run(folder, plan, results, summary, tasks)])
    return summary
