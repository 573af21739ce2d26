"""Draws the leaderboards as a figure for a paper, with intervals, chance, the controls and the ladder."""

import textwrap
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from data_contracts.support.console import printable, say
from data_contracts.support.files import atomic_file
from evals.report.axis import Axis, axis_for, axis_holding
from evals.report.boards import Board, Guess, guess
from evals.report.lines import Line
from evals.scores import sentences
from evals.scores.intervals import Estimate
from evals.scores.metrics import METRICS
from evals.tasks.task import ALL
from evals.validation.folds import GROUP, SITE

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
_LABEL_WIDTH, _CAPTION_WIDTH = 38, 112
# In inches.
_PLOT_WIDTH, _LABELS_WIDTH, _TEXT_LINE, _ROW_GAP, _AROUND_A_PLOT = 3.0, 2.3, 0.14, 0.12, 1.2


class _Row(NamedTuple):
    label: str
    estimate: Estimate | None
    marker: str = "o"
    is_grey: bool = False
    is_hollow: bool = False


class _Panel(NamedTuple):
    title: str
    metric: str
    axis: Axis
    guess: Guess | None
    rows: list[_Row]
    caption: str

    @property
    def heights(self) -> list[float]:
        return [_ROW_GAP + _TEXT_LINE * len(row.label.splitlines()) for row in self.rows]


def write_figure(path: Path, boards: Sequence[Board]) -> None:
    kind = path.suffix.lower()[1:]
    with style.context(["default", _STYLE]), warnings.catch_warnings(record=True) as caught, atomic_file(path) as file:
        warnings.simplefilter("always")
        undated = {"Date" if kind == "svg" else "CreationDate": None}
        draw(boards).savefig(file, format=kind, bbox_inches="tight", metadata=undated)
    if kind == "pdf" and any("missing from font" in str(warning.message) for warning in caught):
        say(f"warning: the font of {path} lacks some of the letters. An .svg file uses the fonts of its viewer.")


def draw(boards: Sequence[Board]) -> Figure:
    """Draw the panels, placed by hand so that their size does not depend on the length of the names."""
    panels = [panel for board in boards for panel in (_leaderboard(board), _ladder(board)) if panel]
    heights = [sum(panel.heights) for panel in panels]
    steps = [sum(panel.heights) + _AROUND_A_PLOT + _TEXT_LINE * len(panel.caption.splitlines()) for panel in panels]
    figure = Figure(figsize=(_PLOT_WIDTH, total := sum(steps)))
    for index, (panel, height) in enumerate(zip(panels, heights, strict=True)):
        _draw_panel(figure.add_axes((0, 1 - (sum(steps[:index]) + height) / total, 1, height / total)), panel)
    return figure


def _leaderboard(board: Board) -> _Panel:
    rows = []
    for line in board.lines:
        is_grey, estimate = bool(line.baseline), line.scores.estimate(board.metric)
        rows.append(
            _Row(_label(board, line), estimate, _MARKERS[line.role], is_grey, is_grey or line.is_incomplete_run)
        )
    axis = axis_for(board.metric, (line.scores for line in board.lines))
    return _Panel(_title(board), board.metric, axis, board.guess, rows, _caption(board))


def _ladder(board: Board) -> _Panel | None:
    if not (fitted := [entry for entry in board.entries if entry.ladder and entry.is_complete]):
        return None
    rows = [
        _Row(_wrapped(f"{entry.name}: {entry.rung_name(rung)}", _LABEL_WIDTH), estimate, is_hollow=rung != GROUP)
        for entry in fitted
        for rung, estimate in entry.ladder.items()
    ]
    caption = "Each model was fitted again with more and more held out of training. A filled dot is its score above."
    if any(SITE in entry.ladder for entry in fitted):
        caption += f" With each {board.info.site_unit} held out, the bar is a 95% interval over those."
    metric, title = fitted[0].scores.tested_metric, f"{_title(board)}, by what is held out"
    axis = axis_holding(metric, (row.estimate for row in rows if row.estimate))
    return _Panel(title, metric, axis, guess(fitted[0].scores, metric), rows, _wrapped(caption, _CAPTION_WIDTH))


def _title(board: Board) -> str:
    return "SYNTHETIC: " * board.info.dataset.synthetic + board.title


def _draw_panel(axes: Axes, panel: _Panel) -> None:
    metric, axis, heights = panel.metric, panel.axis, panel.heights
    places = [sum(heights[:index]) + height / 2 for index, height in enumerate(heights)]
    for row, place in zip(panel.rows, places, strict=True):
        colour = _GREY if row.is_grey else _BLUE
        if row.estimate:
            if row.estimate.interval:
                axes.plot(
                    [*map(axis.clip, row.estimate.interval)], [place, place], color=colour, linewidth=1.2, clip_on=False
                )
            fill = "white" if row.is_hollow else colour
            axes.plot(axis.clip(row.estimate.value), place, row.marker, color=colour, mfc=fill, ms=5, clip_on=False)
        text = sentences.estimate_text(metric, row.estimate)
        axes.text(1.04, place, text, transform=axes.get_yaxis_transform(), va="center")
    if guessed := panel.guess:
        axes.axvline(axis.clip(guessed.value), color=_GREY, linestyle="--", linewidth=0.8, zorder=1)
        text = f"{guessed.name} {sentences.with_unit(metric, guessed.value)}"
        axes.annotate(text, (axis.clip(guessed.value), 0), (0, 3), textcoords="offset points", ha="center", color=_GREY)

    axes.set(xlim=(axis.low, axis.high), ylim=(sum(heights), 0))
    axes.set_xlabel(sentences.capitalized(METRICS[metric].name) + " (%)" * axis.is_share)
    axes.set_xticks(list(axis.ticks), list(axis.ticks.values()))
    axes.set_yticks(places, [row.label for row in panel.rows])
    axes.tick_params(axis="y", length=0, pad=8)
    axes.grid(axis="x", color=_GRID, linewidth=0.6)
    axes.set_axisbelow(True)
    axes.spines[["top", "right", "left"]].set_visible(False)
    left = -72 * _LABELS_WIDTH
    placing: dict[str, Any] = {"xycoords": "axes fraction", "textcoords": "offset points"}
    axes.annotate(_wrapped(panel.title, 72), (0, 1), (left, 18), fontsize=9, fontweight="bold", va="bottom", **placing)
    axes.annotate(panel.caption, (0, 0), (left, -34), fontsize=7, color=_GREY, va="top", **placing)


def _label(board: Board, line: Line) -> str:
    note = "control" if line.role == "control" else "" if line.baseline else board.note(line)
    return _wrapped(f"{line.name} ({note})" if note else line.name, _LABEL_WIDTH)


def _caption(board: Board) -> str:
    return _wrapped(" ".join(_caption_sentences(board)), _CAPTION_WIDTH)


def _caption_sentences(board: Board) -> Iterator[str]:
    if board.info.dataset.synthetic:
        yield sentences.SYNTHETIC
    split = board.split_in_words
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
        described = (
            f"“{sentences.baseline_name(str(name), board.entries[0].scores)}” is {method}"
            for name, method in controls.items()
        )
        yield f"Of the controls, {'; '.join(described)}."


def _wrapped(text: str, width: int) -> str:
    return textwrap.fill(printable(text), width)
