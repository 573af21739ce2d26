"""Sorts runs into leaderboards. Runs share one only if they scored the same task on the same data and split."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from data_contracts.errors import list_some
from data_contracts.support.console import say
from evals.models.baselines.model import CONTROLS
from evals.report.entries import Entry
from evals.runner.saved_runs import Run, resolved_plan, run_names
from evals.runs.results import ROUTING_ARGS
from evals.scores import sentences
from evals.scores.metrics import METRICS, fallback_note, undefined_metric
from evals.scores.sentences import BASELINE_NAMES
from evals.scores.summary import Scores, TaskSummary, shown_metrics
from evals.tasks.task import Task, TaskInfo

# Runs on one board read the same data, by whatever name, and `same_rows` tells whether they drew the same rows of it.
_CHOICE_OF_ROWS = ("dataset", "task", "seed", "max_examples", "test_split")
# The arguments that can move a fitted baseline's answers. A control reads the release, whatever a model is given.
_LEARNT_FROM = ("train_split",)
_SHAPING_INPUTS = (
    "modality",
    "include_tabular_data",
    "include_region_context",
    "include_extended_surgery_fields",
    "target_pad_seconds",
    "max_audio_seconds",
    "audio_clip_strategy",
)
_CONDITIONS = {
    "audio": "each sound's length, level and sample rate",
    "image": "each picture's width and height",
    None: "a sound's length, level and sample rate, or a picture's size",
}


class Guess(NamedTuple):
    name: str
    value: float


@dataclass(frozen=True)
class Line:
    name: str
    scores: Scores
    entries: list[Entry]
    """A run's line has that run. A baseline's has the runs on whose rows and inputs it got these scores."""
    baseline: str | None = None

    @property
    def role(self) -> str:
        return "control" if self.baseline in CONTROLS else "baseline" if self.baseline else "run"

    @property
    def is_incomplete_run(self) -> bool:
        return not (self.baseline or self.entries[0].is_complete)

    @property
    def method(self) -> str:
        """Return a phrase that says how a baseline or a control answers."""
        task = self.entries[0].scores
        given = dict.fromkeys(sentences.given_phrase(entry.task.given) for entry in self.entries if entry.task)
        if answer := task.baselines[str(self.baseline)].answer:
            return f"always answers {answer}"
        return {
            "features": f"a simple classifier of {', or of '.join(given) or 'what the task shows'}",
            "conditions": f"given only {_CONDITIONS.get(self.entries[0].medium, _CONDITIONS[None])}",
            "background": "given only the quietest part of each sound",
            "all_controls": "given all that the other controls are given",
            "site": f"given only {sentences.control_phrase('site', task)}",
        }[str(self.baseline)]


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
        runs = [Line(entry.name, entry.scores, [entry]) for entry in self.entries]
        # The rows that an unfinished run has so far are no test set to give baselines for, if there is a whole one.
        baselines = _baseline_lines([entry for entry in self.entries if entry.is_complete] or self.entries)
        lines = [*runs, *(self._named(line, [*runs, *baselines]) for line in baselines)]
        return sorted(lines, key=lambda line: (line.is_incomplete_run, _rank(line.scores, self.metric)))

    def _named(self, line: Line, lines: Sequence[Line]) -> Line:
        rivals = [
            other.entries[0]
            for other in lines
            if other is not line and line.name == (other.name if other.baseline else other.entries[0].model)
        ]
        if not rivals:
            return line
        first = line.entries[0]
        causes = _LEARNT_FROM + _SHAPING_INPUTS if line.baseline == "features" else _LEARNT_FROM
        is_fitted = first.scores.baselines[str(line.baseline)].answer is None
        arguments = [name for name in _differing_arguments([first, *rivals]) if is_fitted and name in causes]
        sizes_differ = any(len(rival.row_ids) != len(first.row_ids) for rival in rivals)

        def details(entry: Entry) -> str:
            rows = sentences.counted(len(entry.row_ids), "row") if sizes_differ else ""
            return ", ".join(filter(None, (rows, entry.arguments(arguments))))

        if all(details(first) != details(rival) for rival in rivals):
            return replace(line, name=f"{line.name} ({details(first)})")
        return replace(line, name=f"{line.name} (beside {list_some((entry.name for entry in line.entries), 2)})")

    def note(self, line: Line) -> str:
        """Return the remark that is shown after a line's name, such as that the run is incomplete."""
        if line.baseline:
            return f"{line.role}: {line.method}"
        entry = line.entries[0]
        applying = [name for name in self.differing_arguments if not (entry.is_from_file and name in _SHAPING_INPUTS)]
        notes = [phrase for name in applying if (phrase := entry.arguments([name])) not in line.name]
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
        reaching = _differing_arguments(shown) if shown else []
        return [name for name in _differing_arguments(self.entries) if name not in _SHAPING_INPUTS or name in reaching]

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
        if differing := ", ".join(causes):
            warnings.append(f"These runs differ in {differing}, so their order is not down to the models alone.")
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
    if task.chance and METRICS[metric].chance == "one in the classes":
        return Guess("chance", task.chance)
    if METRICS[metric].chance in ("zero", "one half"):
        return Guess("chance", 0 if METRICS[metric].chance == "zero" else 0.5)
    constant = task.baselines.get("constant")
    estimate = constant and constant.estimate(metric)
    return Guess(BASELINE_NAMES["constant"], estimate.value) if estimate else None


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


def _baseline_lines(entries: Sequence[Entry]) -> list[Line]:
    lines: dict[object, Line] = {}
    for entry in entries:
        for name, scores in entry.scores.baselines.items():
            key = (BASELINE_NAMES[name], entry.row_ids, _outcome(scores))
            lines.setdefault(key, Line(BASELINE_NAMES[name], scores, [], name)).entries.append(entry)
    # Where baseline/features is among the runs, it needs no second line.
    for entry in entries:
        lines.pop((entry.model, entry.row_ids, _outcome(entry.scores)), None)
    return list(lines.values())


def _outcome(scores: Scores) -> tuple[float, ...]:
    """Return a line's main scores, rounded because the number of rollouts moves their last bits."""
    return tuple(round(value or 0, 9) for value in (scores.accuracy, scores.balanced_accuracy, scores.macro_f1))


def _differing_arguments(entries: Sequence[Entry]) -> list[str]:
    """Return the arguments that make the task or its grading differ between the runs, such as the modality."""
    first, *others = (entry.env_args for entry in entries)
    return [
        name
        for name, value in first.items()
        if not name.startswith((*_CHOICE_OF_ROWS, *ROUTING_ARGS))
        and any(other.get(name, value) != value for other in others)
    ]
