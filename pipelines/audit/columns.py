"""Chooses the label and group columns: as the flags give them, as a contract declares them, or by their names."""

from collections.abc import Sequence
from dataclasses import dataclass

from data_contracts.contract import Contract
from data_contracts.errors import UsageError, suggest
from pipelines.audit.report import Report
from pipelines.audit.splits import Split
from pipelines.intake.column_words import LABEL_WORDS, named_by, names_a_group, words_of


@dataclass(frozen=True)
class LabelToCheck:
    column: str
    hidden: frozenset[str] = frozenset()
    """Names the columns that a contract keeps from the model, and that may therefore tell the label."""
    shown: frozenset[str] = frozenset()
    """Names the columns that a contract shows to the model. They get the same check as in a build."""
    needs_every_class: bool = True
    is_measurement: bool = False


def choose_labels(
    splits: Sequence[Split], contract: Contract | None, given: str | None, otherwise: Sequence[str], report: Report
) -> list[LabelToCheck]:
    """Return the labels to check. The columns `otherwise` are taken if no column is named like a label."""
    declared = _declared_labels(contract) if contract else {}
    if given is not None:
        column = existing_column("--label", given, splits)
        audit_only = frozenset(c.name for c in contract.columns if c.role == "audit") if contract else frozenset()
        labels, origin = [declared.get(column, LabelToCheck(column, audit_only))], "given"
    elif contract:
        labels, origin = list(declared.values()), "from the contract"
    else:
        labels = [LabelToCheck(column) for column in _guess_label(splits) or otherwise]
        origin = "guessed; set it with --label"
    report.label_columns = [label.column for label in labels]
    if labels:
        report.notes.append(f"Label: {', '.join(report.label_columns)} ({origin}).")
    else:
        report.skip("Anything about labels: no column looks like the label. Name it with --label.")
    return labels


def choose_groups(
    splits: Sequence[Split], contract: Contract | None, given: Sequence[str], likely: Sequence[str], report: Report
) -> list[str]:
    """Return the group columns. A guess includes the columns `likely`, whatever their names."""
    if given:
        groups, origin = list(dict.fromkeys(existing_column("--group", name, splits) for name in given)), "given"
    elif contract:
        groups = [column.name for column in contract.columns if column.role == "group" or column.identity]
        origin = "from the contract"
    else:
        groups = [name for name in plain_columns(splits) if names_a_group(name) and name not in report.label_columns]
        groups = list(dict.fromkeys([*groups, *likely]))
        origin = "guessed; set them with --group"
    report.group_columns = groups
    if groups:
        report.notes.append(f"Groups: {', '.join(groups)} ({origin}).")
    else:
        report.skip("Groups on two sides: no column looks like an animal, owner or site. Name one with --group.")
    return groups


def plain_columns(splits: Sequence[Split]) -> list[str]:
    return list(dict.fromkeys(name for split in splits for name in split.values if name not in split.nested_columns))


def _declared_labels(contract: Contract) -> dict[str, LabelToCheck]:
    labels: dict[str, LabelToCheck] = {}
    for task in contract.tasks:
        shown = frozenset(column.name for column in contract.shown_columns(task, on_request=True))
        hidden = frozenset(column.name for column in contract.columns if column.role != "id") - shown
        # Only the main label needs every class on both sides. The card lists the gaps of the others.
        label = LabelToCheck(task.label_column, hidden, shown, task is contract.main_task, task.is_measurement)
        labels.setdefault(task.label_column, label)
    return labels


def existing_column(flag: str, name: str, splits: Sequence[Split]) -> str:
    columns = plain_columns(splits)
    if name not in columns:
        hint = suggest(name, columns) if columns else "There is none."
        raise UsageError(f"{flag} {name}: the dataset has no such column of plain values. {hint}")
    return name


def _guess_label(splits: Sequence[Split]) -> list[str]:
    def rank(column: str) -> tuple[bool, bool, int, int]:
        words = words_of(column)
        word = min((LABEL_WORDS.index(word) for word in words if word in LABEL_WORDS), default=len(LABEL_WORDS))
        return words != ["label"], column not in classes, len(words), word

    classes = {name for split in splits for name in split.class_columns if not names_a_group(name)}
    named = [name for name in plain_columns(splits) if name in classes or named_by([name], LABEL_WORDS)]
    return sorted(named, key=rank)[:1]
