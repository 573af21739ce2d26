"""Writes the dataset card. Like the rest of a release, it depends on nothing but the content and the recipe."""

from collections import defaultdict
from collections.abc import Iterator

import yaml

from data_contracts.contract import Contract, Value, raw_split_of
from data_contracts.errors import list_some
from pipelines.core.draft import Divided
from pipelines.stages.release.markdown import escape, table
from pipelines.stages.release.overview import (
    drops_table,
    folds_table,
    held_out_groups,
    one_class_sites,
    sites_table,
    splits_table,
)

_TASK_CATEGORIES = {"audio": "audio-classification", "image": "image-classification", "table": "tabular-classification"}
_ROLES = {"prompt": "shown to models", "audit": "hidden"}


def write_card(divided: Divided) -> str:
    return "\n\n".join([_header(divided), *_body(divided)]) + "\n"


def _header(divided: Divided) -> str:
    contract, is_synthetic = divided.contract, divided.draft.source.synthetic
    # As `datasets` writes them. The hyphen keeps train_raw out of train.
    data_files = [{"split": split, "path": f"data/{split}-*"} for split in divided.splits]
    category = _TASK_CATEGORIES[contract.medium]
    if contract.main_task.is_measurement:
        category = "tabular-regression" if contract.medium == "table" else "other"
    fields = {
        "pretty_name": " ".join(contract.title.split()) + (" (synthetic)" if is_synthetic else ""),
        "license": contract.credit.license,
        "task_categories": [category],
        "tags": ["animal-welfare", "openfarm-bench", *(["synthetic"] if is_synthetic else [])],
        "configs": [{"config_name": "default", "data_files": data_files}],
    }
    return f"---\n{yaml.safe_dump(fields, sort_keys=False, allow_unicode=True)}---"


def _body(divided: Divided) -> Iterator[str]:
    draft, contract, source = divided.draft, divided.contract, divided.draft.source
    yield f"# {escape(contract.title)}"
    if source.synthetic:
        yield (
            "> **SYNTHETIC.** Every row was generated to stand in for the source's format. No animal was recorded, "
            "and scores on it mean nothing. The text below describes the real source."
        )
    elif not source.verified:
        yield "> **UNVERIFIED.** The files behind this release did not match the source's checksums."
    yield escape(contract.summary)
    yield "This is a research benchmark. It is not a tool for diagnosis."

    yield "## What is held out"
    yield escape(contract.held_out)
    yield f"Held out for testing: {escape(held_out_groups(divided, limit=50))}."
    yield "## Splits"
    yield splits_table(divided)
    yield _bullets(
        _how_balanced(contract),
        *(f"{name}: {escape(text)}" for name, text in contract.extra_splits.items() if name in divided.splits),
        *_blocks_left_out(divided),
    )

    yield "## Folds"
    yield (
        "Fold 0 is test_raw, and the other folds divide train_raw, without dividing any group. To test every group "
        "once, predict each fold with a model that was trained on the others. Fold 1 is the one to validate on."
    )
    yield folds_table(divided)
    if contract.site:
        yield from _sites(divided)

    yield "## Tasks"
    tasks = []
    for task in contract.tasks:
        shown = ", ".join(column.name for column in contract.shown_columns(task))
        labels = "a measurement" if task.is_measurement else ", ".join(task.labels)
        tasks.append([task.name, task.label_column, labels, shown or "none"])
    yield table(["Task", "Label column", "Labels", "Fields that a prompt may show"], tasks)

    yield "## Dropped rows and copies"
    yield f"Of {draft.rows_in:,} items, {draft.rows_in - len(draft.dropped):,} were kept."
    if draft.dropped:
        yield drops_table(draft.dropped)
        yield "manifest.json names each dropped item."
    if contract.medium == "table":
        contradicted = _rows_with_contradicted_prompt(divided)
        yield f"{contradicted:,} rows have the same prompt as a row with another label. They stay."
    else:
        yield (
            f"Pairs of near copies: {len(divided.near_copies.pairs):,}. Where many items resemble each other, only "
            "enough pairs to connect them are counted. A training row that is a near copy of a test row is dropped. "
            f"Items too short, silent or flat to compare: {divided.near_copies.unjudged:,}."
        )

    if contract.limits:
        yield "## Limits"
        yield _bullets(*map(escape, contract.limits))
    yield "## Columns"
    yield "Hidden columns can give the label away. Never show them to a model."
    yield table(
        ["Column", "Role", "Type", "Meaning"],
        ([c.name, _ROLES.get(c.role, c.role), c.type, c.description or c.caption or ""] for c in contract.columns),
    )

    yield "## Source, credit and licence"
    credit = contract.credit
    changes = "selected, split and re-encoded the items, and added columns that describe them,"
    if contract.medium == "table":
        changes = "selected and split the rows,"
    yield _bullets(
        *([f"Collected and labelled by {escape(credit.authors.removesuffix('.'))}."] if credit.authors else []),
        *([f"Cite: {escape(credit.citation)}"] if credit.citation else []),
        *([f"Source: {escape(credit.url)}"] if credit.url else []),
        f"Licence: {escape(credit.license)}. {escape(credit.license_note or '')}".rstrip(),
        f"Changes: openfarm-bench {changes} by this recipe: "
        + escape(", ".join(f"{key} {value}" for key, value in sorted(divided.recipe.items())))
        + ".",
    )


def _how_balanced(contract: Contract) -> str:
    task, label = contract.main_task, escape(contract.main_task.label_column)
    if task.is_measurement:
        return (
            f"{label} is a measurement, and each row has its exact value. The split and the folds are stratified on "
            "the ranges above. Nothing is balanced, so train and test have the same rows as train_raw and test_raw."
        )
    within = f" within each {escape(contract.balance_within)}" if contract.balance_within else ""
    bands = f" in the bands {escape(', '.join(task.classes))}" if task.bands else ""
    return (
        "train_raw and test_raw have the natural class mix. train and test are subsets of them, exactly balanced on "
        f"{label}{bands}{within}."
    )


def _sites(divided: Divided) -> Iterator[str]:
    contract = divided.contract
    yield "## Sites"
    yield (
        f"The site is the column {escape(contract.site)}. Where classes go with sites, a model can score by "
        "recognising the site. The table counts the identified rows."
    )
    yield sites_table(divided)
    for task in contract.tasks:
        if sites := one_class_sites(divided, task):
            kind = "range" if task.is_measurement else "class"
            yield f"Sites that hold only one {kind} of {task.name}: {escape(list_some(sites, limit=50))}."


def _bullets(*lines: str) -> str:
    return "\n".join(f"- {line}" for line in lines)


def _blocks_left_out(divided: Divided) -> Iterator[str]:
    if column := divided.contract.balance_within:
        for split in ("train", "test"):
            raw, balanced = (
                {str(item.values[column]) for item in divided.splits[s]} for s in (raw_split_of(split), split)
            )
            if raw - balanced:
                names = escape(list_some(sorted(raw - balanced), limit=50))
                yield f"Left out of {split}, for lack of a class there: {names}."


def _rows_with_contradicted_prompt(divided: Divided) -> int:
    task = divided.contract.main_task
    shown = divided.contract.shown_columns(task)
    labels: dict[tuple[Value, ...], list[str | None]] = defaultdict(list)
    for item in divided.splits["train_raw"] + divided.splits["test_raw"]:
        labels[tuple(item.values.get(column.name) for column in shown)].append(task.value_of(item.values))
    return sum(len(found) for found in labels.values() if len(set(found)) > 1)
