"""Leaderboards. Runs share one only if they scored the same task on the same data and split."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from evals.runner.saved_runs import Run
from evals.runs.results import ROUTING_ARGS
from evals.scores.sentences import BASELINE_NAMES, METRIC_NAMES, brief
from evals.scores.summary import Scores, TaskSummary
from evals.tasks.task import TaskInfo

# Runs on one board read the same data, by whatever name, and `same_rows` tells whether they drew the same rows of it.
_CHOICE_OF_ROWS = ("dataset", "task", "seed", "max_examples", "test_split")


@dataclass(frozen=True)
class Entry:
    """One run's attempt at a task."""

    name: str
    run: Run
    run_index: int
    scores: TaskSummary
    row_ids: frozenset[str]

    def arguments(self, names: Sequence[str]) -> str:
        own = self.run.plan.settings.env_args
        return ", ".join(f"{name}={brief(own.get(name))}" for name in names)


@dataclass(frozen=True)
class Line:
    name: str
    scores: Scores
    entries: list[Entry] = field(default_factory=list)
    """The run itself, or the runs on whose rows and inputs a baseline scored this."""
    baseline: str | None = None


@dataclass(frozen=True)
class Board:
    info: TaskInfo
    entries: list[Entry]
    """Best first, as are the lines."""
    lines: list[Line]

    @property
    def headline(self) -> str:
        return self.entries[0].scores.headline

    @property
    def metrics(self) -> list[str]:
        return [metric for metric in METRIC_NAMES if any(line.scores.estimate(metric) for line in self.lines)]

    @property
    def baselines(self) -> list[str]:
        return [name for name in BASELINE_NAMES if any(name in entry.scores.baselines for entry in self.entries)]

    @property
    def same_rows(self) -> bool:
        return len({entry.row_ids for entry in self.entries}) == 1

    @property
    def differing_arguments(self) -> list[str]:
        """What makes the task or its grading differ between the runs, such as the modality or the judge."""
        first, *others = (entry.run.plan.settings.env_args for entry in self.entries)
        return [
            name
            for name, value in first.items()
            if not name.startswith((*_CHOICE_OF_ROWS, *ROUTING_ARGS))
            and any(other.get(name, value) != value for other in others)
        ]

    @property
    def credit(self) -> str:
        """Known only if the data is at hand, and only then does the page hold any of it."""
        tasks = (task for entry in self.entries for task in entry.run.tasks if task.info.name == self.info.name)
        return next((task.credit for task in tasks), "")

    @property
    def warnings(self) -> dict[str, list[str]]:
        """Each warning, with the runs that it is about; with none if it is about all."""
        about = defaultdict(list)
        for entry in self.entries:
            for warning in entry.scores.warnings:
                about[warning].append(entry.name)
        return {warning: names if len(names) < len(self.entries) else [] for warning, names in about.items()}


def make_boards(runs: Sequence[Run], names: Sequence[str]) -> list[Board]:
    infos: dict[tuple[str, str, str], TaskInfo] = {}
    entries = defaultdict(list)
    for index, (run, name) in enumerate(zip(runs, names, strict=True)):
        for info in run.plan.tasks:
            key = (info.name, info.dataset.identity, info.split)
            infos.setdefault(key, info)
            ids = frozenset(result.id for result in run.results if result.task == info.name and result.scored)
            entries[key].append(Entry(name, run, index, run.summary.tasks[info.name], ids))
    return [_board(info, entries[key]) for key, info in infos.items()]


def _board(info: TaskInfo, entries: list[Entry]) -> Board:
    def rank(scores: Scores) -> float:
        estimate = scores.estimate(entries[0].scores.headline)
        return -round(estimate.value, 9) if estimate else 1

    baselines: dict[object, Line] = {}
    for entry in entries:
        for name, scores in entry.scores.baselines.items():
            key = (BASELINE_NAMES[name], entry.row_ids, _outcome(scores))
            baselines.setdefault(key, Line(BASELINE_NAMES[name], scores, baseline=name)).entries.append(entry)
    # Where baseline/features is among the runs, it needs no second line.
    for entry in entries:
        baselines.pop((entry.run.plan.settings.model, entry.row_ids, _outcome(entry.scores)), None)
    lines = [*(Line(entry.name, entry.scores, [entry]) for entry in entries), *baselines.values()]
    return Board(
        info, sorted(entries, key=lambda entry: rank(entry.scores)), sorted(lines, key=lambda line: rank(line.scores))
    )


def _outcome(scores: Scores) -> tuple[float, ...]:
    """Rounded, as the number of rollouts moves the last bits."""
    return tuple(round(value or 0, 9) for value in (scores.accuracy, scores.balanced_accuracy, scores.macro_f1))
