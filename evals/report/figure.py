"""Draws the leaderboards as a figure for a paper, with intervals, chance and the controls."""

import textwrap
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from data_contracts.support.console import printable, say
from data_contracts.support.files import atomic_file
from evals.report.axis import axis_for
from evals.report.boards import Board, Line
from evals.scores import sentences
from evals.scores.metrics import METRICS
from evals.tasks.release_task import VALIDATION
from evals.tasks.task import ALL

_STYLE = {
    "font.size": 8,
    # A dollar sign in a name starts no formula.
    "text.parse_math": False,
    # Journals want text that can be edited, and refuse Type 3 fonts.
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "svg.hashsalt": "openfarm-bench",
}
_BLUE, _GREY, _GRID = "#1565a8", "#626b74", "#e3e5e4"
_MARKERS = {"run": "o", "baseline": "o", "control": "s"}
_SPLITS = {
    ALL: "the training and test sides together",
    VALIDATION: "the validation set",
    "test": "the test set",
    "test_raw": "the test set, in its natural class mix",
}
_LABEL_WIDTH, _CAPTION_WIDTH = 38, 112
# In inches.
_PLOT_WIDTH, _LABELS_WIDTH, _TEXT_LINE, _ROW_GAP, _AROUND_A_PLOT = 3.0, 2.3, 0.14, 0.12, 1.2


def write_figure(path: Path, boards: Sequence[Board]) -> None:
    kind = path.suffix.lower()[1:]
    with style.context(["default", _STYLE]), warnings.catch_warnings(record=True) as caught, atomic_file(path) as file:
        warnings.simplefilter("always")
        undated = {"Date" if kind == "svg" else "CreationDate": None}
        draw(boards).savefig(file, format=kind, bbox_inches="tight", metadata=undated)
    if kind == "pdf" and any("missing from font" in str(warning.message) for warning in caught):
        say(f"warning: the font of {path} lacks some of the letters. An .svg file uses the fonts of its viewer.")


def draw(boards: Sequence[Board]) -> Figure:
    """Draw one panel for each board, placed by hand so that its size does not depend on the length of the names."""
    heights = [sum(_heights(board)) for board in boards]
    steps = [
        height + _AROUND_A_PLOT + _TEXT_LINE * len(_caption(board).splitlines())
        for board, height in zip(boards, heights, strict=True)
    ]
    figure = Figure(figsize=(_PLOT_WIDTH, total := sum(steps)))
    for index, (board, height) in enumerate(zip(boards, heights, strict=True)):
        _panel(figure.add_axes((0, 1 - (sum(steps[:index]) + height) / total, 1, height / total)), board)
    return figure


def _panel(axes: Axes, board: Board) -> None:
    metric, heights = board.metric, _heights(board)
    places = [sum(heights[:index]) + height / 2 for index, height in enumerate(heights)]
    for line, place in zip(board.lines, places, strict=True):
        colour, estimate = _GREY if line.baseline else _BLUE, line.scores.estimate(metric)
        if estimate:
            if estimate.interval:
                axes.plot(estimate.interval, [place, place], color=colour, linewidth=1.2, clip_on=False)
            fill = "white" if line.baseline or line.is_incomplete_run else colour
            axes.plot(estimate.value, place, _MARKERS[line.role], color=colour, mfc=fill, ms=5, clip_on=False)
        text = sentences.estimate_text(metric, estimate)
        axes.text(1.04, place, text, transform=axes.get_yaxis_transform(), va="center")
    if guess := board.guess:
        axes.axvline(guess.value, color=_GREY, linestyle="--", linewidth=0.8, zorder=1)
        text = f"{guess.name} {sentences.with_unit(metric, guess.value)}"
        axes.annotate(text, (guess.value, 0), (0, 3), textcoords="offset points", ha="center", color=_GREY)

    axis = axis_for(metric, (line.scores for line in board.lines))
    axes.set(xlim=(axis.low, axis.high), ylim=(sum(heights), 0))
    axes.set_xlabel(sentences.capitalized(METRICS[metric].name) + " (%)" * axis.is_share)
    axes.set_xticks(list(axis.ticks), list(axis.ticks.values()))
    axes.set_yticks(places, [_label(board, line) for line in board.lines])
    axes.tick_params(axis="y", length=0, pad=8)
    axes.grid(axis="x", color=_GRID, linewidth=0.6)
    axes.set_axisbelow(True)
    axes.spines[["top", "right", "left"]].set_visible(False)
    left = -72 * _LABELS_WIDTH
    title = _wrapped("SYNTHETIC: " * board.info.dataset.synthetic + board.title, 72)
    placing: dict[str, Any] = {"xycoords": "axes fraction", "textcoords": "offset points"}
    axes.annotate(title, (0, 1), (left, 18), fontsize=9, fontweight="bold", va="bottom", **placing)
    axes.annotate(_caption(board), (0, 0), (left, -34), fontsize=7, color=_GREY, va="top", **placing)


def _heights(board: Board) -> list[float]:
    return [_ROW_GAP + _TEXT_LINE * len(_label(board, line).splitlines()) for line in board.lines]


def _label(board: Board, line: Line) -> str:
    note = "control" if line.role == "control" else "" if line.baseline else board.note(line)
    return _wrapped(f"{line.name} ({note})" if note else line.name, _LABEL_WIDTH)


def _caption(board: Board) -> str:
    return _wrapped(" ".join(_caption_sentences(board)), _CAPTION_WIDTH)


def _caption_sentences(board: Board) -> Iterator[str]:
    if board.info.dataset.synthetic:
        yield sentences.SYNTHETIC
    split = _SPLITS.get(board.info.split, f"the split “{board.info.split}”")
    yield (
        f"{board.entries[0].extent}, of {split}." if board.same_rows else f"The runs scored different rows of {split}."
    )
    yield from board.other_guesses
    noun = sentences.group_noun(board.info.group_unit)
    if board.info.split == ALL and board.has_fitted_lines:
        yield f"Models fitted by openfarm-bench were tested on {noun}s that they had not seen."
    has_bars = board.has_intervals([board.metric])
    yield f"Bars are 95% intervals over {noun}s." if has_bars else f"The {noun}s are too few for intervals."
    yield from (f"{line.name} is {line.method}." for line in board.lines if line.baseline == "features")
    if controls := {line.baseline: line.method for line in board.lines if line.role == "control"}:
        described = (f"“{sentences.BASELINE_NAMES[str(name)]}” is {method}" for name, method in controls.items())
        yield f"Of the controls, {'; '.join(described)}."


def _wrapped(text: str, width: int) -> str:
    return textwrap.fill(printable(text), width)
