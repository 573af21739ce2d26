"""Writes the report as one HTML file that asks the network for nothing."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

from data_contracts.support.files import atomic_file
from data_contracts.support.page import asset, base_style, content_policy, script_json, templates
from evals.report.axis import axis_for, axis_holding
from evals.report.boards import Board, guess, make_boards, models_by_board
from evals.report.breakdown import breakdowns
from evals.report.conclusions import conclusions
from evals.report.entries import Entry
from evals.report.examples import OUTCOMES, browser_data, outcome
from evals.report.pooling import POOLED_METRICS, pooled
from evals.report.roc import roc_curves
from evals.report.scatter import scatter
from evals.runner.saved_runs import Run, flat_settings
from evals.runs.folder import REPORT_FILE
from evals.scores import sentences
from evals.scores.findings import findings
from evals.scores.metrics import METRICS
from evals.scores.summary import breakdown_metrics


def write_run_page(run: Run) -> None:
    write_page(run.folder / REPORT_FILE, make_boards([run]))


def write_page(path: Path, boards: Sequence[Board], by: Sequence[str] = (), pool: Sequence[str] = ()) -> None:
    runs = {entry.run.folder: (entry.name, entry.run) for board in boards for entry in board.entries}.values()
    script = asset("evals.report", "browser.js")
    chunks = _TEMPLATES.get_template("page.html").generate(
        title=_title([name for name, _ in runs], boards),
        runs=sorted(runs, key=lambda named: not named[1].summary.complete),
        boards=boards,
        by=by,
        pool=pool,
        style=base_style() + asset("evals.report", "page.css"),
        script=script,
        policy=content_policy(script),
        data=_json_pieces(browser_data(boards, by)),
    )
    with atomic_file(path) as file:
        # A reply cut off inside a character leaves half of one, which UTF-8 cannot hold.
        file.writelines(chunk.encode(errors="replace") for chunk in chunks)


def _title(names: Sequence[str], boards: Sequence[Board]) -> str:
    subject = names[0] if len(names) == 1 else f"{len(names)} runs"
    tasks = {board.info.name for board in boards}
    if len(tasks) > 1:
        return f"{subject} on {len(tasks)} tasks"
    kinds = {"releases": {b.info.dataset.identity for b in boards}, "splits": {b.info.split for b in boards}}
    several = [f"{len(distinct)} {kind}" for kind, distinct in kinds.items() if len(distinct) > 1]
    return ", ".join([f"{subject} on {boards[0].info.name}", *several])


def _outcomes(entry: Entry) -> dict[str, int]:
    counts = Counter(outcome(entry.info, result) for result in entry.results)
    return {name: counts[name] for name in OUTCOMES if counts[name]}


def _pieces(name: str) -> list[str]:
    """Split a name at the places where it may break over lines."""
    return re.split(r"(?<=[_/])", name)


def _json_pieces(lists: Mapping[str, Iterable[object]]) -> Iterator[str]:
    """Encode an object of lists a few items at a time. As one string it would triple the memory."""
    for position, (name, items) in enumerate(lists.items()):
        yield f'{"," if position else "{"}"{name}":['
        waiting, comma = iter(items), ""
        while batch := list(islice(waiting, 100)):
            yield comma + script_json(batch)[1:-1]
            comma = ","
        yield "]"
    yield "}"


_TEMPLATES = templates("evals.report")
_TEMPLATES.filters["pieces"] = _pieces
_TEMPLATES.globals |= {
    "METRICS": METRICS,
    "POOLED_METRICS": POOLED_METRICS,
    "axis_for": axis_for,
    "axis_holding": axis_holding,
    "scatter": scatter,
    "breakdowns": breakdowns,
    "conclusions": conclusions,
    "models_by_board": models_by_board,
    "pooled": pooled,
    "roc_curves": roc_curves,
    "breakdown_metrics": breakdown_metrics,
    "findings": findings,
    "flat_settings": flat_settings,
    "guess": guess,
    "outcomes": _outcomes,
    "sentences": sentences,
}
