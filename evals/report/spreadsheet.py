"""The leaderboards as one CSV table, with shares from 0 to 1."""

import csv
import io
from collections.abc import Iterator, Sequence
from pathlib import Path

from data_contracts.support.files import write_atomically
from evals.report.boards import Board, make_boards
from evals.runner.saved_runs import Run, run_names
from evals.scores.sentences import METRIC_NAMES


def write_csv(path: Path, runs: Sequence[Run]) -> None:
    boards = make_boards(runs, run_names({run.folder: run.plan for run in runs}))
    metrics = [metric for metric in METRIC_NAMES if any(metric in board.metrics for board in boards)]
    records = [record for board in boards for record in _records(board, metrics)]
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(records[0])
    writer.writerows(map(_cell, record.values()) for record in records)
    write_atomically(path, text.getvalue().encode(errors="replace"))


def _records(board: Board, metrics: Sequence[str]) -> Iterator[dict[str, object]]:
    differing = board.differing_arguments
    for line in board.lines:
        task = line.entries[0].scores
        record: dict[str, object] = {
            "task": board.info.name,
            "model": line.name,
            "role": "baseline" if line.baseline else "run",
            "differing_arguments": "; ".join(dict.fromkeys(entry.arguments(differing) for entry in line.entries)),
            "split": task.split,
            "synthetic": task.dataset.synthetic,
            "complete": line.entries[0].run.summary.complete,
            "rows": task.rows,
            "groups": task.groups,
            "scored": task.scored,
            "errors": task.errors,
        }
        for metric in metrics:
            estimate = line.scores.estimate(metric)
            low, high = (estimate and estimate.interval) or (None, None)
            record |= {metric: estimate and estimate.value, f"{metric}_low": low, f"{metric}_high": high}
        for status in ("invalid", "truncated", "abstained"):
            record[status] = None if line.baseline else task.shares.get(status)
        folders = "; ".join(entry.run.folder.name for entry in line.entries)
        yield record | {"dataset": task.dataset.id, "revision": task.dataset.revision, "run": folders}


def _cell(value: object) -> object:
    if isinstance(value, float):
        return round(value, 6)
    # A spreadsheet would run text that starts like a formula.
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return value
