"""Tables that describe a draft, for the card and the Dagster UI."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from data_contracts.contract import UNIDENTIFIED, TaskSpec, Value, raw_split_of, side_of
from data_contracts.errors import list_some
from pipelines.core.draft import REASONS, Draft, Item, count_reasons
from pipelines.stages.release.markdown import table


def splits_table(draft: Draft) -> str:
    return _classes_table("Split", draft.splits, draft.contract.main_task)


def folds_table(draft: Draft) -> str:
    return _classes_table("Fold", _by_value(draft, "fold_id", ("test_raw", "train_raw")), draft.contract.main_task)


def sites_table(draft: Draft, limit: int = 200) -> str:
    sites = _by_site(draft)
    largest = sorted(sites, key=lambda site: -len(sites[site]))[:limit]
    return _classes_table("Site", {site: sites[site] for site in sorted(largest, key=str)}, draft.contract.main_task)


def one_class_sites(draft: Draft, task: TaskSpec) -> list[str]:
    labels = {site: {task.label_of(item.values) for item in items} - {None} for site, items in _by_site(draft).items()}
    return [f"{site} ({own.pop()})" for site, own in labels.items() if len(own) == 1]


def _by_site(draft: Draft) -> dict[Value, list[Item]]:
    identified = [split for split in draft.splits if split not in ("train", "test", UNIDENTIFIED)]
    return _by_value(draft, str(draft.contract.site), identified)


def _by_value(draft: Draft, column: str, splits: Iterable[str]) -> dict[Value, list[Item]]:
    items = defaultdict(list)
    for item in (item for split in splits for item in draft.splits[split] if item.values[column] is not None):
        items[item.values[column]].append(item)
    return dict(sorted(items.items()))


def _classes_table(title: str, parts: Mapping[Any, Sequence[Item]], task: TaskSpec) -> str:
    rows = []
    for name, items in parts.items():
        labels = Counter(task.label_of(item.values) for item in items)
        groups = len({item.values["group_id"] for item in items})
        rows.append([str(name), len(items), groups, *(labels[label] for label in task.labels)])
    return table([title, "Rows", "Groups", *task.labels], rows)


def groups_table(draft: Draft, limit: int = 200) -> str:
    """The largest groups of the raw splits."""
    task = draft.contract.main_task
    labels: dict[tuple[str, str], Counter[str | None]] = defaultdict(Counter)
    for split, items in draft.splits.items():
        if split == raw_split_of(side_of(split)):
            for item in items:
                labels[side_of(split), str(item.values["group_id"])][task.label_of(item.values)] += 1
    largest = sorted(labels, key=lambda key: -labels[key].total())[:limit]
    rows = [[*key, labels[key].total(), *(labels[key][label] for label in task.labels)] for key in sorted(largest)]
    return table(["Side", "Group", "Rows", *task.labels], rows)


def held_out_groups(draft: Draft, limit: int = 8) -> str:
    return list_some(sorted({str(item.values["group_id"]) for item in draft.splits["test_raw"]}), limit=limit)


def drops_table(draft: Draft) -> str:
    rows = [[reason, count, REASONS[reason]] for reason, count in count_reasons(draft.dropped).items()]
    return table(["Reason", "Rows", "Meaning"], rows) if rows else "No row was dropped."
