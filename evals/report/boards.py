"""Sorts runs into leaderboards. Runs share one only if they scored the same task on the same data and split."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from data_contracts.support.console import say
from evals.models.baselines.model import ALL_CONTROLS, TRAINING_MEAN
from evals.report.entries import CHOOSING_INPUTS, Entry
from evals.report.lines import SHAPING_INPUTS, Line, differing_arguments, make_lines
from evals.runner.saved_runs import Run, resolved_plan, run_names
from evals.scores import sentences
from evals.scores.intervals import Estimate
from evals.scores.metrics import METRICS, fallback_note, undefined_metric
from evals.scores.sentences import BASELINE_NAMES
from evals.scores.summary import Scores, TaskSummary, shown_metrics
from evals.tasks.release_task import VALIDATION
from evals.tasks.task import ALL, Task, TaskInfo

_SPLITS = {
    ALL: "the whole dataset",
    VALIDATION: "the validation set",
    "test": "the test set",
    "test_raw": "the test set, in its natural class mix",
}


class Guess(NamedTuple):
    name: str
    value: float


@dataclass(frozen=True)
class Board:
    title: str
    metric: str
    """The lines are ranked by this metric."""
    entries: list[Entry]
    """The best comes first, and incomplete runs come last."""

    @property
    def info(self) -> TaskInfo:
        return self.entries[0].info

    @property
    def ranked(self) -> list[Entry]:
        """Return the runs that may be called best: those that are complete and have the metric."""
        return [entry for entry in self.entries if entry.is_complete and entry.scores.estimate(self.metric)]

    @cached_property
    def lines(self) -> list[Line]:
        return sorted(
            make_lines(self.entries), key=lambda line: (line.is_incomplete_run, _rank(line.scores, self.metric))
        )

    def leads(self, entry: Entry) -> list[tuple[Line, Estimate | None]]:
        """Return a run's lead over each baseline and control of the leaderboard, on the rows that they share."""
        leads = []
        for line in (line for line in self.lines if line.baseline):
            beside = entry if entry in line.entries else line.entries[0]
            leads.append((line, entry.lead_over_baseline(str(line.baseline), self.metric, beside)))
        return leads

    def note(self, line: Line) -> str:
        """Return the remark that is shown after a line's name, such as that the run is incomplete."""
        if line.baseline:
            return f"{line.role}: {line.method}"
        entry = line.entries[0]
        applying = [name for name in self.differing_arguments if not (entry.is_from_file and name in SHAPING_INPUTS)]
        notes = (
            [words]
            if (words := entry.arguments_in_words([n for n in applying if entry.arguments([n]) not in line.name]))
            else []
        )
        if entry.info.trained_on and "train_on=" not in line.name:
            notes.append(f"trained on {entry.info.trained_on.id}")
        if not entry.is_complete:
            notes.insert(0, f"incomplete: {entry.scores.scored:,} of {entry.replies_asked:,} scored")
        elif not self.same_rows:
            notes.insert(0, sentences.counted(len(entry.row_ids), "row"))
        return ", ".join(notes)

    @property
    def widest(self) -> Entry:
        """Return the run that has the most rows, and of several such runs the best."""
        return max(self.ranked or self.entries, key=lambda entry: len(entry.row_ids))

    @property
    def guess(self) -> Guess | None:
        return guess(self.widest.scores, self.metric)

    @property
    def other_guesses(self) -> list[str]:
        """Return a sentence for each run whose rows give guessing another score, as when they lack a class."""
        sentence = "On the rows of {}, {} is {}.".format
        return [
            sentence(entry.name, other.name, sentences.with_unit(self.metric, other.value))
            for entry in self.ranked
            if (other := guess(entry.scores, self.metric)) and self.guess and abs(other.value - self.guess.value) > 1e-9
        ]

    @property
    def has_fitted_lines(self) -> bool:
        fitted_baselines = set(self.baselines) - {"constant", "always_c"}
        return bool(fitted_baselines) or any(entry.run.plan.model_info.is_fitted for entry in self.entries)

    def has_intervals(self, metrics: Sequence[str]) -> bool:
        return any(
            (score := line.scores.estimate(metric)) and score.interval for line in self.lines for metric in metrics
        )

    @property
    def metrics(self) -> list[str]:
        return [metric for metric in METRICS if any(line.scores.estimate(metric) for line in self.lines)]

    @property
    def shown_metrics(self) -> list[str]:
        shown = {metric for line in self.lines for metric in shown_metrics(line.scores)}
        return [self.metric, *(metric for metric in METRICS if metric in shown - {self.metric})]

    @property
    def baselines(self) -> list[str]:
        return [name for name in BASELINE_NAMES if any(name in entry.scores.baselines for entry in self.entries)]

    @cached_property
    def same_rows(self) -> bool:
        """Return whether all the complete runs scored the same rows."""
        return len({entry.row_ids for entry in self.entries if entry.is_complete}) <= 1

    @cached_property
    def differing_arguments(self) -> list[str]:
        """Return the arguments in which the runs differ, leaving out those that reached none of the models."""
        shown = [entry for entry in self.entries if not entry.is_from_file]
        reaching = differing_arguments(shown) if shown else []
        return [name for name in differing_arguments(self.entries) if name not in SHAPING_INPUTS or name in reaching]

    @property
    def split_in_words(self) -> str:
        return _SPLITS.get(self.info.split, f"the split “{self.info.split}”")

    @property
    def task(self) -> Task | None:
        """Return the task, or None if its data is not at hand."""
        return next((entry.task for entry in self.entries if entry.task), None)

    @property
    def warnings(self) -> list[str]:
        """Return the board's warnings. Each names the runs that it is about, unless it is about all."""
        dataset = self.info.dataset
        of_data = dict.fromkeys(warning for entry in self.entries for warning in entry.info.dataset.warnings)
        warnings = [warning for warning in of_data if not (dataset.synthetic and "SYNTHETIC" in warning)]
        if not self.same_rows:
            warnings.append("These runs scored different rows, so their order may mislead.")
        # Weights move the reward and no other metric.
        causes = [name for name in self.differing_arguments if self.metric == "reward" or "_weight" not in name]
        if differing := ", ".join(dict.fromkeys("what they were given" if n in CHOOSING_INPUTS else n for n in causes)):
            warnings.append(f"These runs differ in {differing}, so their order is not down to the models alone.")
        if len({entry.info.trained_on and entry.info.trained_on.identity for entry in self.entries}) > 1:
            warnings.append("These runs learnt from different datasets.")
        about = defaultdict(list)
        for entry in self.entries:
            for warning in entry.scores.warnings:
                about[warning].append(entry.name)
        return warnings + [
            f"{', '.join(names)}: {warning}" if len(names) < len(self.entries) else warning
            for warning, names in about.items()
        ]


def guess(task: TaskSummary, metric: str) -> Guess | None:
    """Return the score of chance, or of the best constant answer where chance depends on the mix of classes."""
    # A site that lacks some classes leaves fewer to guess from, so only two classes give every site one level.
    if metric == "within_site" and len(task.per_class_recall) > 2:
        return None
    if task.chance is not None and METRICS[metric].chance in ("one in the classes", "the training mean"):
        return Guess("chance", task.chance)
    if METRICS[metric].chance in ("zero", "one half"):
        return Guess("chance", 0 if METRICS[metric].chance == "zero" else 0.5)
    name = TRAINING_MEAN if task.is_measurement else "constant"
    constant = task.baselines.get(name)
    estimate = constant and constant.estimate(metric)
    return Guess(BASELINE_NAMES[name], estimate.value) if estimate else None


def make_boards(runs: Sequence[Run], metric: str | None = None) -> list[Board]:
    """Return the leaderboards, ranked by `metric` where a task has it. Refuse a metric that no task has."""
    entries = defaultdict(list)
    names = run_names({run.folder: resolved_plan(run.plan, run.tasks) for run in runs})
    for run, name in zip(runs, names, strict=True):
        for info in run.plan.tasks:
            entries[info.name, info.dataset.identity, info.split].append(Entry(name, run, info))
    defined = {
        key: {name for name in METRICS if any(entry.scores.estimate(name) for entry in members)}
        for key, members in entries.items()
    }
    if metric and metric not in (anywhere := set().union(*defined.values())):
        raise undefined_metric(metric, dict.fromkeys(task for task, _, _ in entries), anywhere)
    boards = []
    for key, members in entries.items():
        title, used = _title(key, list(entries)), metric if metric in defined[key] else members[0].scores.headline
        if metric and metric != used:
            say(f"warning: {fallback_note(metric, title, used)}")
        ordered = sorted(members, key=lambda entry: (not entry.is_complete, _rank(entry.scores, used)))
        boards.append(Board(title, used, ordered))
    return boards


def models_by_board(boards: Sequence[Board]) -> dict[str, list[Estimate | None]]:
    """Return each model's score on each board, and then that of all controls. A single board needs no such table."""
    rows: dict[str, list[Estimate | None]] = defaultdict(lambda: [None] * len(boards))
    for place, board in enumerate(boards):
        titles = [entry.run.plan.settings.title for entry in board.entries]
        for entry, title in zip(board.entries, titles, strict=True):
            if entry.is_complete:
                rows[title if titles.count(title) == 1 else entry.name][place] = entry.scores.estimate(board.metric)
    for place, board in enumerate(boards):
        if board.ranked and (controls := board.widest.scores.baselines.get(ALL_CONTROLS)):
            rows[f"{BASELINE_NAMES[ALL_CONTROLS]} (control)"][place] = controls.estimate(board.metric)
    return dict(rows) if len(boards) > 1 else {}


def _title(key: tuple[str, str, str], keys: Sequence[tuple[str, str, str]]) -> str:
    task, release, split = key
    title = task
    if any(other[0] == task and other[1] != release for other in keys):
        title += f", release {release[:8]}"
    if any(other[0] == task and other[2] != split for other in keys):
        title += f", split {split}"
    return title


def _rank(scores: Scores, metric: str) -> float:
    if (estimate := scores.estimate(metric)) is None:
        return float("inf")
    return round(estimate.value, 9) * (1 if METRICS[metric].lower_is_better else -1)
