"""Counts a release's rows by class for each split, fold, site, group and animal, listed on the page or not."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field

from data_contracts.contract import TaskSpec
from data_contracts.releases.release import Release
from pipelines.view.rows import PlacedRow, identified_groups, names_of, split_names

MAX_LINES = 200
MAX_CLASSES = 24


@dataclass(frozen=True)
class CountLine:
    name: str
    labels: Counter[str | None] = field(default_factory=Counter)
    groups: set[str] = field(default_factory=set)
    sides: set[str] = field(default_factory=set)

    @property
    def rows(self) -> int:
        return self.labels.total()


@dataclass(frozen=True)
class CountTable:
    by: str
    """Says what each line stands for: a `split`, `fold`, `site`, `group` or `animal`."""
    lines: list[CountLine]
    left_out: int
    """Counts the smaller lines that there is no room for."""


@dataclass(frozen=True)
class TaskCounts:
    task: TaskSpec
    classes: list[str]
    has_others: bool
    """Is true if some rows have no label, or a class that there is no room for."""
    tables: list[CountTable]


def count_rows(release: Release, rows: Sequence[PlacedRow], kinds: Collection[str]) -> list[TaskCounts]:
    """Count the main label by each of `kinds`, and each further label by split and site."""
    contract, order = release.contract, split_names(release)
    names = [names_of(placed, contract) for placed in rows]
    main = [by for by in ("split", "fold", "site", "group", "animal") if by in kinds]
    ranks: dict[str, Callable[[CountLine], tuple[int, str]]] = {
        "split": lambda line: (order.index(line.name), ""),
        "fold": lambda line: (len(line.name), line.name),
    }
    counts = []
    for task in contract.tasks:
        labels = [task.label_of(placed.row.values) for placed in rows]
        tables = []
        for by in main if task is contract.main_task else ("split", "site"):
            lines = _lines(rows, labels, (of_row.get(by, []) for of_row in names))
            lines.sort(key=ranks.get(by, lambda line: (-line.rows, line.name)))
            if lines:
                tables.append(CountTable(by, lines[:MAX_LINES], len(lines[MAX_LINES:])))
        totals = Counter(labels)
        largest = set(sorted(task.labels, key=lambda label: -totals[label])[:MAX_CLASSES])
        classes = [label for label in task.labels if label in largest]
        counts.append(TaskCounts(task, classes, bool(totals.keys() - largest), tables))
    return counts


def _lines(rows: Sequence[PlacedRow], labels: Sequence[str | None], names: Iterable[list[str]]) -> list[CountLine]:
    lines: dict[str, CountLine] = {}
    for placed, label, of_row in zip(rows, labels, names, strict=True):
        for name in of_row:
            line = lines.setdefault(name, CountLine(name))
            line.labels[label] += 1
            line.groups.update(identified_groups([placed]))
            line.sides.add(placed.side)
    return list(lines.values())
