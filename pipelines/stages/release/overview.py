"""Makes the Markdown tables that describe a release, for its card and for Dagster's UI."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from data_contracts.contract import UNIDENTIFIED, TaskSpec, Value, raw_split_of, side_of
from data_contracts.errors import list_some
from data_contracts.releases.manifest import Drop
from pipelines.core.draft import REASONS, Divided, Item, count_reasons
from pipelines.stages.release.markdown import table

Part = TypeVar("Part")

_MOST_ROWS = 200


def splits_table(divided: Divided) -> str:
    return _classes_table("Split", divided.splits, divided.contract.main_task, without_groups=UNIDENTIFIED)


def folds_table(divided: Divided) -> str:
    return _classes_table("Fold", _by_value(divided, "fold_id", ("test_raw", "train_raw")), divided.contract.main_task)


def sites_table(divided: Divided) -> str:
    sites = _by_site(divided)
    largest = sorted(sites, key=lambda site: -len(sites[site]))[:_MOST_ROWS]
    return _classes_table("Site", {site: sites[site] for site in sorted(largest, key=str)}, divided.contract.main_task)


def one_class_sites(divided: Divided, task: TaskSpec) -> list[str]:
    labels = {
        site: {task.label_of(item.values) for item in items} - {None} for site, items in _by_site(divided).items()
    }
    return [f"{site} ({found.pop()})" for site, found in labels.items() if len(found) == 1]


def _by_site(divided: Divided) -> dict[Value, list[Item]]:
    identified = [split for split in divided.splits if split not in ("train", "test", UNIDENTIFIED)]
    return _by_value(divided, str(divided.contract.site), identified)


def _by_value(divided: Divided, column: str, splits: Iterable[str]) -> dict[Value, list[Item]]:
    items = defaultdict(list)
    for item in (item for split in splits for item in divided.splits[split] if item.values[column] is not None):
        items[item.values[column]].append(item)
    return dict(sorted(items.items()))


def _classes_table(
    title: str, parts: Mapping[Part, Sequence[Item]], task: TaskSpec, without_groups: str | None = None
) -> str:
    rows = []
    for name, items in parts.items():
        labels = Counter(task.label_of(item.values) for item in items)
        groups = "unknown" if name == without_groups else len({item.values["group_id"] for item in items})
        rows.append([str(name), len(items), groups, *(labels[label] for label in task.labels)])
    return table([title, "Rows", "Groups", *task.labels], rows)


def groups_table(divided: Divided) -> str:
    """Count the rows of the largest groups by label, before balancing."""
    task = divided.contract.main_task
    labels: dict[tuple[str, str], Counter[str | None]] = defaultdict(Counter)
    for split, items in divided.splits.items():
        if split == raw_split_of(side_of(split)):
            for item in items:
                labels[side_of(split), str(item.values["group_id"])][task.label_of(item.values)] += 1
    largest = sorted(labels, key=lambda key: -labels[key].total())[:_MOST_ROWS]
    rows = [[*key, labels[key].total(), *(labels[key][label] for label in task.labels)] for key in sorted(largest)]
    return table(["Side", "Group", "Rows", *task.labels], rows)


def held_out_groups(divided: Divided, limit: int = 8) -> str:
    return list_some(sorted({str(item.values["group_id"]) for item in divided.splits["test_raw"]}), limit=limit)


def drops_table(dropped: Iterable[Drop]) -> str:
    rows = [[reason, count, REASONS[reason]] for reason, count in count_reasons(dropped).items()]
    return table(["Reason", "Rows", "Meaning"], rows) if rows else "No row was dropped."
