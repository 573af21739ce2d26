"""Writes the leaderboards as one CSV table. Shares run from 0 to 1, as in the summary."""

import csv
import io
from collections.abc import Iterator, Sequence
from pathlib import Path

from data_contracts.support.files import write_atomically
from evals.report.boards import Board, Line
from evals.report.breakdown import breakdown
from evals.scores.intervals import Estimate
from evals.scores.metrics import METRICS
from evals.scores.summary import Scores
from evals.validation.folds import RUNGS

Record = dict[str, object]


def write_csv(path: Path, boards: Sequence[Board], by: str | None = None) -> None:
    metrics = [metric for metric in METRICS if any(metric in board.metrics for board in boards)]
    records = [_record(board, line, metrics) for board in boards for line in board.lines]
    records += [record for board in boards for record in _part_records(board, by, metrics)]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(name for record in records for name in record)))
    writer.writeheader()
    writer.writerows({name: _cell(value) for name, value in record.items()} for record in records)
    write_atomically(path, text.getvalue().encode(errors="replace"))


def _record(board: Board, line: Line, metrics: Sequence[str]) -> Record:
    first, differing = line.entries[0], board.differing_arguments
    task = first.scores
    record: Record = {
        "task": board.info.name,
        "model": line.name,
        "role": "baseline" if line.baseline else "run",
        "differing_arguments": "; ".join(dict.fromkeys(entry.arguments(differing) for entry in line.entries)),
        "split": task.split,
        "synthetic": task.dataset.synthetic,
        "complete": first.is_complete,
        "rows": task.rows,
        "groups": task.groups,
        "scored": task.scored,
        "errors": task.errors,
    }
    record |= _estimates(line.scores, metrics)
    for status in dict.fromkeys(("invalid", "truncated", "abstained", *task.shares)):
        record[status] = None if line.baseline else task.shares.get(status)
    folders = "; ".join(entry.run.folder.name for entry in line.entries)
    record |= {"dataset": task.dataset.id, "revision": task.dataset.revision, "run": folders, "chance": task.chance}
    record["unfinished"] = task.unfinished
    record["shortcuts"] = None if line.baseline else "; ".join(task.shortcuts)
    for rung in RUNGS:
        record |= _estimate(f"ladder_{rung}", None if line.baseline else first.ladder.get(rung))
    return record


def _part_records(board: Board, by: str | None, metrics: Sequence[str]) -> Iterator[Record]:
    for line in board.lines:
        if not line.baseline and (by_value := breakdown(board, line.entries[0], by)):
            whole = _record(board, line, metrics)
            shared = ("task", "model", "differing_arguments", "split", "synthetic", "complete", "dataset", "revision")
            for value, part in by_value.parts.items():
                record = {name: whole[name] for name in (*shared, "run")}
                record |= {
                    "role": "part",
                    "by": by_value.column,
                    "value": value,
                    "rows": part.rows,
                    "groups": part.groups,
                }
                yield record | _estimates(part, by_value.metrics)


def _estimates(scores: Scores, metrics: Sequence[str]) -> Record:
    return {name: value for metric in metrics for name, value in _estimate(metric, scores.estimate(metric)).items()}


def _estimate(name: str, estimate: Estimate | None) -> Record:
    low, high = (estimate and estimate.interval) or (None, None)
    return {name: estimate and estimate.value, f"{name}_low": low, f"{name}_high": high}


def _cell(value: object) -> object:
    # A spreadsheet would run text that starts like a formula.
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return value
