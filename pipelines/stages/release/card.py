"""The dataset card. Like the rest of a release, it depends on nothing but the content and the recipe."""

from collections import defaultdict
from collections.abc import Iterator

import yaml

from data_contracts.contract import Value, raw_split_of
from data_contracts.errors import list_some
from pipelines.core.draft import Draft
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
_ROLES = {"prompt": "prompt-safe", "audit": "audit-only"}


def write_card(draft: Draft) -> str:
    return "\n\n".join([_header(draft), *_body(draft)]) + "\n"


def _header(draft: Draft) -> str:
    contract = draft.contract
    # As `datasets` writes them. The hyphen keeps train_raw out of train.
    data_files = [{"split": split, "path": f"data/{split}-*"} for split in draft.splits]
    fields = {
        "pretty_name": " ".join(contract.title.split()) + (" (synthetic)" if draft.source.synthetic else ""),
        "license": contract.credit.license,
        "task_categories": [_TASK_CATEGORIES[contract.medium]],
        "tags": ["animal-welfare", "openfarm-bench", *(["synthetic"] if draft.source.synthetic else [])],
        "configs": [{"config_name": "default", "data_files": data_files}],
    }
    return f"---\n{yaml.safe_dump(fields, sort_keys=False, allow_unicode=True)}---"


def _body(draft: Draft) -> Iterator[str]:
    contract, source = draft.contract, draft.source
    yield f"# {escape(contract.title)}"
    if source.synthetic:
        yield (
            "> **SYNTHETIC.** Every row was generated to stand in for the source's format. No animal was recorded, "
            "and scores on it mean nothing. The text below describes the real source."
        )
    elif not source.verified:
        yield "> **UNVERIFIED.** The files behind this release did not match the source's pins."
    yield escape(contract.summary)
    yield "This is a research benchmark. It is no tool for diagnosis."

    yield "## What is held out"
    yield escape(contract.held_out)
    yield f"The test side: {escape(held_out_groups(draft, limit=50))}."
    yield "## Splits"
    yield splits_table(draft)
    within = f" within each {escape(contract.balance_within)}" if contract.balance_within else ""
    bands = f" in the bands {escape(', '.join(contract.main_task.classes))}" if contract.main_task.bands else ""
    yield _bullets(
        "train_raw and test_raw have the natural class mix. train and test are subsets of them, exactly balanced on "
        f"{escape(contract.main_task.label_column)}{bands}{within}.",
        *(f"{name}: {escape(text)}" for name, text in contract.extra_splits.items() if name in draft.splits),
        *_blocks_left_out(draft),
    )

    yield "## Folds"
    yield (
        "Fold 0 is the test side, and the others divide train_raw, in whole groups. To test every group once, answer "
        "each fold from the others. Fold 1 is the one to validate on."
    )
    yield folds_table(draft)
    if contract.site:
        yield from _sites(draft)

    yield "## Tasks"
    yield table(
        ["Task", "Label column", "Labels", "Fields that a prompt may show"],
        (
            [task.name, task.label_column, ", ".join(task.labels), ", ".join(column.name for column in shown) or "none"]
            for task in contract.tasks
            for shown in [contract.shown_columns(task)]
        ),
    )

    yield "## Dropped rows and copies"
    yield f"Of {draft.rows_in:,} items, {draft.rows_in - len(draft.dropped):,} were kept."
    if draft.dropped:
        yield drops_table(draft)
        yield "manifest.json names each dropped item."
    if contract.medium == "table":
        contradicted = _rows_with_contradicted_prompt(draft)
        yield f"{contradicted:,} rows have the same prompt as a row with another label. They stay."
    else:
        yield (
            f"Pairs of near copies, enough to link each crowd: {len(draft.near_copies.pairs):,}. Where one joins train "
            "to test, the training row is dropped. "
            f"Items too short, silent or flat to compare: {draft.near_copies.unjudged:,}."
        )

    if contract.limits:
        yield "## Limits"
        yield _bullets(*map(escape, contract.limits))
    yield "## Columns"
    yield "Audit-only columns can give the label away. Never show them to a model."
    yield table(
        ["Column", "Role", "Type", "Meaning"],
        ([c.name, _ROLES.get(c.role, c.role), c.type, c.description or c.caption or ""] for c in contract.columns),
    )

    yield "## Source, credit and licence"
    credit = contract.credit
    yield _bullets(
        *([f"Collected and labelled by {escape(credit.authors.removesuffix('.'))}."] if credit.authors else []),
        *([f"Cite: {escape(credit.citation)}"] if credit.citation else []),
        *([f"Source: {escape(credit.url)}"] if credit.url else []),
        f"Licence: {escape(credit.license)}. {escape(credit.license_note or '')}".rstrip(),
        "Changes: openfarm-bench selected, split and re-encoded the items, and added measurements, by this recipe: "
        + escape(", ".join(f"{key} {value}" for key, value in sorted(draft.recipe.items())))
        + ".",
    )


def _sites(draft: Draft) -> Iterator[str]:
    contract = draft.contract
    yield "## Sites"
    yield (
        f"The site is the column {escape(contract.site)}. Where classes go with sites, a model can score by "
        "recognising the site. The table counts the identified rows."
    )
    yield sites_table(draft)
    for task in contract.tasks:
        if sites := one_class_sites(draft, task):
            yield f"Sites that hold only one class of {task.name}: {escape(list_some(sites, limit=50))}."


def _bullets(*lines: str) -> str:
    return "\n".join(f"- {line}" for line in lines)


def _blocks_left_out(draft: Draft) -> Iterator[str]:
    if column := draft.contract.balance_within:
        for split in ("train", "test"):
            raw, balanced = (
                {str(item.values[column]) for item in draft.splits[s]} for s in (raw_split_of(split), split)
            )
            if raw - balanced:
                names = escape(list_some(sorted(raw - balanced), limit=50))
                yield f"Left out of {split}, for lack of a class on that side: {names}."


def _rows_with_contradicted_prompt(draft: Draft) -> int:
    task = draft.contract.main_task
    shown = draft.contract.shown_columns(task)
    labels: dict[tuple[Value, ...], list[str | None]] = defaultdict(list)
    for item in draft.splits["train_raw"] + draft.splits["test_raw"]:
        labels[tuple(item.values.get(column.name) for column in shown)].append(task.label_of(item.values))
    return sum(len(found) for found in labels.values() if len(set(found)) > 1)
