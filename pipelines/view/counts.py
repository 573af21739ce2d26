"""Counts a release's rows by class for each split, fold, group and site. Rows that the page leaves out count too."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from data_contracts.contract import TaskSpec
from data_contracts.releases.release import Release
from pipelines.view.rows import PlacedRow, as_text, identified_groups, split_names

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
    """Says what each line stands for: a `split`, `fold`, `group` or `site`."""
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


def count_rows(release: Release, rows: Sequence[PlacedRow]) -> list[TaskCounts]:
    """Count the main label by split, fold, site and group, and each further label by split and site."""
    contract, order = release.contract, split_names(release)
    names: dict[str, Callable[[PlacedRow], Iterable[str]]] = {
        "split": lambda placed: placed.splits,
        "fold": lambda placed: [as_text(placed.row.values.get("fold_id"))],
        "site": lambda placed: [as_text(placed.row.values.get(contract.site or ""))],
        "group": lambda placed: [as_text(placed.row.group_id)],
    }
    ranks: dict[str, Callable[[CountLine], tuple[int, str]]] = {
        "split": lambda line: (order.index(line.name), ""),
        "fold": lambda line: (len(line.name), line.name),
    }
    counts = []
    for task in contract.tasks:
        labels = [task.label_of(placed.row.values) for placed in rows]
        tables = []
        for by in names if task is contract.main_task else ("split", "site"):
            lines = _lines(rows, labels, names[by])
            lines.sort(key=ranks.get(by, lambda line: (-line.rows, line.name)))
            if lines:
                tables.append(CountTable(by, lines[:MAX_LINES], len(lines[MAX_LINES:])))
        totals = Counter(labels)
        largest = set(sorted(task.labels, key=lambda label: -totals[label])[:MAX_CLASSES])
        classes = [label for label in task.labels if label in largest]
        counts.append(TaskCounts(task, classes, bool(totals.keys() - largest), tables))
    return counts


def _lines(
    rows: Sequence[PlacedRow], labels: Sequence[str | None], names_of: Callable[[PlacedRow], Iterable[str]]
) -> list[CountLine]:
    lines: dict[str, CountLine] = {}
    for placed, label in zip(rows, labels, strict=True):
        for name in filter(None, names_of(placed)):
            line = lines.setdefault(name, CountLine(name))
            line.labels[label] += 1
            line.groups.update(identified_groups([placed]))
            line.sides.add(placed.side)
    return list(lines.values())
