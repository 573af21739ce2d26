"""Writes the leaderboards as one CSV table. Shares run from 0 to 1, as in the summary."""

import csv
import io
from collections.abc import Iterator, Sequence
from pathlib import Path

from data_contracts.support.console import spreadsheet_cell
from data_contracts.support.files import write_atomically
from evals.report.boards import Board
from evals.report.breakdown import breakdowns
from evals.report.entries import Entry
from evals.report.lines import Line
from evals.report.pooling import pooled
from evals.scores.intervals import Estimate
from evals.scores.metrics import METRICS
from evals.scores.sentences import BASELINE_NAMES, baseline_name
from evals.scores.summary import Scores
from evals.validation.folds import RUNGS

Record = dict[str, object]

_MOST_CLASSES_IN_A_CONFUSION = 50


def write_csv(path: Path, boards: Sequence[Board], by: Sequence[str] = (), pool: Sequence[str] = ()) -> None:
    metrics = [metric for metric in METRICS if any(metric in board.metrics for board in boards)]
    records = [_record(board, line, metrics) for board in boards for line in board.lines]
    records += [record for board in boards for record in _part_records(board, by)]
    records += [record for board in boards for record in _pooled_records(board, pool)]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(name for record in records for name in record)))
    writer.writeheader()
    writer.writerows({name: spreadsheet_cell(value) for name, value in record.items()} for record in records)
    write_atomically(path, text.getvalue().encode(errors="replace"))


def _record(board: Board, line: Line, metrics: Sequence[str]) -> Record:
    first, differing = line.entries[0], board.differing_arguments
    task = first.scores
    record: Record = {
        "task": board.info.name,
        "model": _model(line),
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
    record |= {"unfinished": task.unfinished, "trained_on": task.trained_on and task.trained_on.id}
    record["shortcuts"] = None if line.baseline else "; ".join(task.shortcuts)
    for rung in RUNGS:
        record |= _estimate(f"ladder_{rung}", None if line.baseline else first.ladder.get(rung))
    return record if line.baseline else record | _evidence(board, first)


def _model(line: Line) -> str:
    """Return a line's name. Programs read this table, so the control `site` keeps that name whatever a site is."""
    if line.baseline != "site":
        return line.name
    return BASELINE_NAMES["site"] + line.name.removeprefix(baseline_name("site", line.entries[0].scores))


def _evidence(board: Board, entry: Entry) -> Record:
    """Return the findings of a run, and all that they rest on."""
    task = entry.scores
    test, beyond = task.permutation, task.beyond_controls
    record: Record = {"findings": " ".join(task.findings), "groups_needed": task.groups_needed}
    record |= {f"permutation_{name}": test and getattr(test, name) for name in ("p_value", "statistic", "permutations")}
    record |= _estimate("beyond_controls_r", beyond.estimate if beyond else None)
    for name in task.baselines:
        record |= _estimate(f"lead_over_{name}", entry.lead_over_baseline(name, board.metric))
    for label, scores in (task.per_class or {}).items():
        for name in scores.intervals:
            record |= _estimate(f"{name}[{label}]", scores.estimate(name))
    for label, row in task.confusion.items() if len(task.confusion) <= _MOST_CLASSES_IN_A_CONFUSION else ():
        record |= {f"confusion[{label}][{answer}]": rows for answer, rows in row.items()}
        record[f"unanswered[{label}]"] = task.unanswered[label]
    for site, held_out in (task.per_site or {}).items():
        record |= {f"site_{name}[{site}]": value for name, value in held_out.model_dump().items()}
    return record


def _identity(board: Board, line: Line) -> Record:
    whole = _record(board, line, ())
    names = ("task", "model", "differing_arguments", "split", "synthetic", "complete", "dataset", "revision", "run")
    return {name: whole[name] for name in names}


def _part_records(board: Board, by: Sequence[str]) -> Iterator[Record]:
    for line in (line for line in board.lines if not line.baseline):
        for by_value in breakdowns(board, line.entries[0], by):
            shared = _identity(board, line) | {"role": "part", "by": by_value.column}
            for value, part in by_value.parts.items():
                sizes = {"value": value, "rows": part.rows, "groups": part.groups}
                yield shared | sizes | _estimates(part, by_value.metrics)


def _pooled_records(board: Board, pool: Sequence[str]) -> Iterator[Record]:
    if found := pooled(board, pool):
        for line, sets, groups, estimates in found.lines:
            record = _identity(board, line) | {"role": "pooled", "by": ",".join(found.columns), "note": found.caption}
            record |= {"rows": sets, "groups": groups}
            for metric, estimate in estimates.items():
                record |= _estimate(metric, estimate)
            yield record


def _estimates(scores: Scores, metrics: Sequence[str]) -> Record:
    return {name: value for metric in metrics for name, value in _estimate(metric, scores.estimate(metric)).items()}


def _estimate(name: str, estimate: Estimate | None) -> Record:
    low, high = (estimate and estimate.interval) or (None, None)
    return {name: estimate and estimate.value, f"{name}_low": low, f"{name}_high": high}
