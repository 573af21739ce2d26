"""Tables that describe a draft, for the card and the Dagster UI."""

from collections import Counter, defaultdict

from data_contracts.contract import raw_split_of, side_of
from data_contracts.errors import list_some
from pipelines.core.draft import REASONS, Draft, count_reasons
from pipelines.stages.release.markdown import table


def splits_table(draft: Draft) -> str:
    task = draft.contract.main_task
    rows = []
    for split, items in draft.splits.items():
        labels = Counter(task.label_of(item.values) for item in items)
        groups = len({item.values["group_id"] for item in items})
        rows.append([split, len(items), groups, *(labels[label] for label in task.labels)])
    return table(["Split", "Rows", "Groups", *task.labels], rows)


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
