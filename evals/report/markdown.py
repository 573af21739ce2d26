"""Writes each task's results table and a methods paragraph in Markdown, for a paper."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from data_contracts.support.console import printable
from data_contracts.support.files import write_atomically
from evals.report.boards import Board
from evals.report.breakdown import breakdown
from evals.report.methods import citation, methods
from evals.scores.metrics import METRICS
from evals.scores.sentences import SYNTHETIC, capitalized, definition, estimate_text, group_noun
from evals.validation.folds import RUNGS

# Whatever CommonMark, GitHub or Pandoc would act on. An underscore inside a word is safe, and stays readable.
_MARKUP = re.compile(r"[\\`*\[\]{}<>|#&~$@^]|(?<![^\W_])_|_(?![^\W_])")


def write_markdown(path: Path, boards: Sequence[Board], by: str | None = None) -> None:
    blocks = [block for board in boards for block in _blocks(board, by)]
    write_atomically(path, "\n\n".join(blocks) + "\n")


def _blocks(board: Board, by: str | None) -> Iterator[str]:
    yield f"## {_text(board.title)}"
    if board.info.dataset.synthetic:
        yield f"**{SYNTHETIC}**"
    # Where there are no part marks, the reward repeats the accuracy.
    metrics = [
        metric
        for metric in board.shown_metrics
        if metric == board.metric or metric != "reward" or board.info.label_kind.has_part_marks
    ]
    yield _table(
        ["Model", *map(_heading, metrics)],
        (
            [
                f"{line.name} ({note})" if (note := board.note(line)) else line.name,
                *(estimate_text(metric, line.scores.estimate(metric)) for metric in metrics),
            ]
            for line in board.lines
        ),
    )
    definitions = (f"{_heading(metric)} is {definition(metric, board.entries[0].scores)}." for metric in metrics)
    brackets = f"In brackets: 95% intervals over {group_noun(board.info.group_unit)}s."
    yield _text(" ".join([brackets, *definitions] if board.has_intervals(metrics) else definitions))
    for entry in board.entries:
        if entry.scores.shortcut_sentence:
            yield _text(f"Shortcut, for {entry.name}, in balanced accuracy: {entry.scores.shortcut_sentence}")
    yield from (_text(f"Warning: {warning}") for warning in board.warnings)
    yield from _ladder(board)
    yield from _breakdowns(board, by)
    yield "### Methods"
    yield _text(methods(board))
    if cited := citation(board):
        yield _text(f"Data: {cited}")


def _ladder(board: Board) -> Iterator[str]:
    if fitted := [entry for entry in board.entries if entry.ladder]:
        rungs = [rung for rung in RUNGS if any(rung in entry.ladder for entry in fitted)]
        yield "### Balanced accuracy, by what is held out"
        yield _table(
            ["Model", *(capitalized(fitted[0].rung_name(rung)) for rung in rungs)],
            ([e.name, *(estimate_text("balanced_accuracy", e.ladder.get(rung)) for rung in rungs)] for e in fitted),
        )


def _breakdowns(board: Board, by: str | None) -> Iterator[str]:
    for entry in board.entries:
        if by_value := breakdown(board, entry, by):
            largest = (
                f", the {len(by_value.parts)} largest of {by_value.values:,}"
                if by_value.values > len(by_value.parts)
                else ""
            )
            yield f"### {_text(f'{entry.name}, by {by_value.column}{largest}')}"
            yield _table(
                [
                    by_value.column,
                    "Rows",
                    f"{group_noun(board.info.group_unit)}s".title(),
                    *map(_heading, by_value.metrics),
                ],
                (
                    [
                        value,
                        str(part.rows),
                        str(part.groups),
                        *(estimate_text(m, part.estimate(m)) for m in by_value.metrics),
                    ]
                    for value, part in by_value.parts.items()
                ),
            )


def _heading(metric: str) -> str:
    return capitalized(METRICS[metric].name)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [map(_text, header), ["---", *["---:"] * (len(header) - 1)], *(map(_text, row) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _text(text: str) -> str:
    """Put a text on one line and escape its markup. No block starts with a user's text."""
    return _MARKUP.sub(r"\\\g<0>", printable(" ".join(text.split())))
