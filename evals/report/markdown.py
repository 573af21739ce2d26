"""Writes each task's findings, the tables that they rest on, and a methods paragraph in Markdown, for a paper."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from data_contracts.support.console import printable
from data_contracts.support.files import write_atomically
from evals.report.boards import Board, models_by_board
from evals.report.breakdown import breakdowns
from evals.report.conclusions import conclusions
from evals.report.entries import Entry
from evals.report.methods import citation, methods
from evals.report.pooling import POOLED_METRICS, pooled
from evals.scores.findings import precise_enough
from evals.scores.intervals import Estimate
from evals.scores.metrics import METRICS
from evals.scores.sentences import SYNTHETIC, capitalized, definition, estimate_text, group_noun, metric_name, with_unit
from evals.validation.folds import RUNGS, SITE

# Whatever CommonMark, GitHub or Pandoc would act on. An underscore inside a word is safe, and stays readable.
_MARKUP = re.compile(r"[\\`*\[\]{}<>|#&~$@^]|(?<![^\W_])_|_(?![^\W_])")
_BY_CLASS = ("sensitivity", "specificity", "precision")


def write_markdown(path: Path, boards: Sequence[Board], by: Sequence[str] = (), pool: Sequence[str] = ()) -> None:
    blocks = [*_overview(boards), *(block for board in boards for block in _blocks(board, by, pool))]
    write_atomically(path, "\n\n".join(blocks) + "\n")


def _overview(boards: Sequence[Board]) -> Iterator[str]:
    if rows := models_by_board(boards):
        yield "## Models by dataset"
        titles = [f"{b.title}{' (SYNTHETIC)' * b.info.dataset.synthetic}: {METRICS[b.metric].name}" for b in boards]
        cells = [[name, *map(estimate_text, (b.metric for b in boards), scores)] for name, scores in rows.items()]
        yield _table(["Model", *titles], cells)


def _blocks(board: Board, by: Sequence[str], pool: Sequence[str]) -> Iterator[str]:
    yield f"## {escaped(board.title)}"
    if board.info.dataset.synthetic:
        yield f"**{SYNTHETIC}**"
    yield from (escaped(f"{heading}: {answer} {reason}") for heading, answer, reason in conclusions(board))
    yield from _leaderboard(board)
    yield from (escaped(f"Warning: {warning}") for warning in board.warnings)
    for section in (_ladder, _tests, _leads):
        yield from section(board)
    yield from _pooled(board, pool)
    for entry in (entry for entry in board.entries if entry.scored):
        yield f"### {escaped(entry.name)}"
        yield from map(escaped, entry.scores.findings)
        yield from _by_class(entry)
        yield from _by_site(entry)
        yield from _breakdowns(board, entry, by)
    yield "### Methods"
    yield escaped(methods(board))
    if cited := citation(board):
        yield escaped(f"Data: {cited}")


def _leaderboard(board: Board) -> Iterator[str]:
    # Where there are no part marks, the reward repeats the accuracy.
    task, has_part_marks = board.entries[0].scores, board.info.label_kind.has_part_marks
    metrics = [
        metric for metric in board.shown_metrics if metric != "reward" or has_part_marks or metric == board.metric
    ]
    headings = {metric: capitalized(metric_name(metric, task)) for metric in metrics}
    rows = []
    for line in board.lines:
        name = f"{line.name} ({note})" if (note := board.note(line)) else line.name
        rows.append([name, *(estimate_text(metric, line.scores.estimate(metric)) for metric in metrics)])
    yield _table(["Model", *headings.values()], rows)
    definitions = [f"{heading} is {definition(metric, task)}." for metric, heading in headings.items()]
    brackets = f"In brackets: 95% intervals over {group_noun(board.info.group_unit)}s."
    yield escaped(" ".join([brackets, *definitions] if board.has_intervals(metrics) else definitions))


def _ladder(board: Board) -> Iterator[str]:
    if fitted := [entry for entry in board.entries if entry.ladder]:
        rungs = [rung for rung in RUNGS if any(rung in entry.ladder for entry in fitted)]
        metric = fitted[0].scores.tested_metric
        yield f"### {_heading(metric)}, by what is held out"
        yield _table(
            ["Model", *(capitalized(fitted[0].rung_name(rung)) for rung in rungs)],
            ([entry.name, *(estimate_text(metric, entry.ladder.get(rung)) for rung in rungs)] for entry in fitted),
        )
        if any(entry.ladder[SITE].interval for entry in fitted if SITE in entry.ladder):
            yield escaped(f"The last column's intervals leave out one {board.info.site_unit} at a time.")


def _tests(board: Board) -> Iterator[str]:
    rows = []
    for entry in (entry for entry in board.entries if entry.scores.chance is not None):
        test, beyond, needed = entry.scores.permutation, entry.scores.beyond_controls, entry.scores.groups_needed
        statistic = f"{test.statistic:.1%} {METRICS[test.metric].name}" if test else "-"
        r = estimate_text("pearson", beyond.estimate if beyond else None)
        rows.append(
            [entry.name, f"{test.p_value:.3f}" if test else "-", statistic, r, f"{needed:,}" if needed else "-"]
        )
    if rows:
        yield "### Tests"
        groups = f"{capitalized(group_noun(board.info.group_unit))}s for {precise_enough(board.entries[0].scores)}"
        yield _table(["Model", "Permutation p", "Its statistic", "r beyond the controls", groups], rows)
        if any(entry.scores.permutation and entry.scores.permutation.refitted for entry in board.entries):
            yield "For a cross-validated model, the statistic is the score of the test's own classifier."


def _leads(board: Board) -> Iterator[str]:
    if leads := [(entry, board.leads(entry)) for entry in board.entries if entry.scored and board.baselines]:
        yield f"### Leads over the baselines and controls, in {METRICS[board.metric].name}"
        yield _table(
            ["Model", *(line.name for line, _ in leads[0][1])],
            (
                [entry.name, *(estimate_text(board.metric, lead, signed=True) for _, lead in row)]
                for entry, row in leads
            ),
        )


def _pooled(board: Board, pool: Sequence[str]) -> Iterator[str]:
    if found := pooled(board, pool):
        yield f"### Pooled by {escaped(', '.join(found.columns))}"
        yield _table(
            ["Model", "Sets", *map(_heading, POOLED_METRICS)],
            (
                [row.line.name, f"{row.sets:,}", *(_share(row.estimates.get(m)) for m in POOLED_METRICS)]
                for row in found.lines
            ),
        )
        yield escaped(found.caption)


def _by_class(entry: Entry) -> Iterator[str]:
    task, rows = entry.scores, []
    has_unanswered = any(task.unanswered.values())
    for label, scores in (task.per_class or {}).items():
        counts = [*task.confusion[label].values(), *[task.unanswered[label]] * has_unanswered]
        rows.append(
            [label, *(_share(scores.estimate(name)) for name in _BY_CLASS), *(f"{round(n, 1):g}" for n in counts)]
        )
    if rows:
        answers = [*(f"Answered {label}" for label in entry.info.labels), *["No answer"] * has_unanswered]
        yield _table(["True label", "Sensitivity (recall)", "Specificity", "Precision", *answers], rows)


def _by_site(entry: Entry) -> Iterator[str]:
    per_site, labels, rows = entry.scores.per_site or {}, list(entry.scores.confusion), []
    metric = entry.scores.tested_metric
    for site, counts in entry.rows_by_site.items() if per_site else ():
        score = "-" if (value := per_site[site].score) is None else with_unit(metric, value)
        sizes = [counts[label] for label in labels] or [counts.total()]
        rows.append(
            [
                site,
                *(f"{size:,}" for size in sizes),
                score + " (one class, so its recall)" * (per_site[site].classes == 1),
            ]
        )
    if rows:
        header = [capitalized(str(entry.info.site_unit)), *([f"Rows of {label}" for label in labels] or ["Rows"])]
        yield _table([*header, f"{_heading(metric)} when held out"], rows)


def _breakdowns(board: Board, entry: Entry, by: Sequence[str]) -> Iterator[str]:
    for _, column, parts, values, metrics in breakdowns(board, entry, by):
        largest = f", the {len(parts)} largest of {values:,}" * (values > len(parts))
        yield f"### {escaped(f'{entry.name}, by {column}{largest}')}"
        yield _table(
            [column, "Rows", f"{group_noun(board.info.group_unit)}s".title(), *map(_heading, metrics)],
            (
                [value, str(part.rows), str(part.groups), *(estimate_text(m, part.estimate(m)) for m in metrics)]
                for value, part in parts.items()
            ),
        )


def _share(estimate: Estimate | None) -> str:
    return estimate_text("accuracy", estimate)


def _heading(metric: str) -> str:
    return capitalized(METRICS[metric].name)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [map(escaped, header), ["---", *["---:"] * (len(header) - 1)], *(map(escaped, row) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def escaped(text: str) -> str:
    """Put a text on one line and escape its markup. No block starts with a user's text."""
    return _MARKUP.sub(r"\\\g<0>", printable(" ".join(text.split())))
