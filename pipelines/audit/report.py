"""Collects what an audit found, checked and could not check, and formats it for the terminal."""

import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from data_contracts.support.console import format_table, printable

CheckKind = Literal[
    "group_overlap", "duplicate", "near_duplicate", "label_conflict", "missing_class", "label_giveaway", "row_order"
]
LEAKS: tuple[CheckKind, ...] = ("group_overlap", "duplicate", "near_duplicate")
"""Lists the checks whose findings mean that a model could be scored on what it was trained on."""
MAX_EXAMPLES = 10


@dataclass(frozen=True)
class NearPair:
    held_out: str
    other: str
    similarity: float


@dataclass(frozen=True)
class AuditFinding:
    kind: CheckKind
    count: int
    """Counts the affected rows. A row that is in a balanced split and in its raw split counts once."""
    examples: list[str]
    summary: str
    column: str | None
    rows: dict[str, int]
    """Counts the affected rows of each split."""
    pairs: list[NearPair]
    configuration: str | None = None


@dataclass
class Report:
    dataset: str
    revision: str | None = None
    splits: dict[str, int] = field(default_factory=dict)
    group_columns: list[str] = field(default_factory=list)
    label_columns: list[str] = field(default_factory=list)
    findings: list[AuditFinding] = field(default_factory=list)
    checked: list[CheckKind] = field(default_factory=list)
    not_checked: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    suggested_pattern: str | None = None
    """Is a value for `--pattern` that reads the animal from the file names, if they seem to hold one."""
    complete: bool = True
    """Is false if part of the dataset could not be read, so that a leak there would go unseen."""
    configurations: list[str] = field(default_factory=list)
    format_version: int = 1

    def ran(self, kind: CheckKind) -> None:
        if kind not in self.checked:
            self.checked.append(kind)

    def found(
        self,
        kind: CheckKind,
        column: str | None,
        rows: dict[str, int],
        summary: str,
        examples: list[str],
        pairs: Sequence[NearPair] = (),
    ) -> None:
        """Record a finding. `rows` counts the affected rows of each split."""
        largest: Counter[str] = Counter()
        for split, count in rows.items():
            largest |= {split.removesuffix("_raw"): count}
        self.findings.append(
            AuditFinding(kind, largest.total(), examples[:MAX_EXAMPLES], summary, column, rows, [*pairs])
        )

    def skip(self, what: str) -> None:
        """Record something that was not checked, but that leaves the audit complete."""
        if what not in self.not_checked:
            self.not_checked.append(what)

    def miss(self, what: str) -> None:
        """Record a part of the dataset that could not be read, which makes the audit incomplete."""
        self.skip(what)
        self.complete = False

    def add(self, part: "Report", name: str | None, *, is_named: bool) -> None:
        """Merge in the report of one configuration. With `is_named`, each of its sentences begins with its name."""
        about = f"In {name}: " if is_named else ""
        prefix = f"{name}/" if self.splits else ""
        self.configurations += [name] if name else []
        if is_named and not prefix:
            self.notes.append(f"The splits that have no configuration in their names are those of {name}.")
        self.splits |= {prefix + split: rows for split, rows in part.splits.items()}
        for finding in part.findings:
            rows = {prefix + split: count for split, count in finding.rows.items()}
            self.findings.append(replace(finding, summary=about + finding.summary, rows=rows, configuration=name))
        self.group_columns = list(dict.fromkeys(self.group_columns + part.group_columns))
        self.label_columns = list(dict.fromkeys(self.label_columns + part.label_columns))
        self.checked = list(dict.fromkeys(self.checked + part.checked))
        self.not_checked += [about + text for text in part.not_checked]
        self.notes += [about + text for text in part.notes]
        self.suggested_pattern = self.suggested_pattern or part.suggested_pattern
        self.complete &= part.complete


def format_report(report: Report) -> str:
    lines = [_line(report.dataset + (f" at {report.revision}" if report.revision else "")), ""]
    lines += [format_table(["Split", "Rows"], ((name, f"{rows:,}") for name, rows in report.splits.items())), ""]
    lines += [*map(_line, report.notes), ""]
    for finding in report.findings:
        lines += [_line(f"{finding.kind}: {finding.summary}"), *(f"  {_line(text)}" for text in finding.examples), ""]
    if report.not_checked:
        lines += ["Not checked:", *(f"  {_line(text)}" for text in report.not_checked), ""]
    found = dict.fromkeys(finding.kind for finding in report.findings)
    if leaks := [kind for kind in found if kind in LEAKS]:
        lines.append(f"Leaks found: {', '.join(leaks)}.")
    if report.suggested_pattern:
        flag = _line(f"--pattern {shlex.quote(report.suggested_pattern)}")
        lines.append(f"The file names seem to hold the animal. If they do, audit again with {flag}")
    if others := [kind for kind in found if kind not in LEAKS]:
        lines.append(f"{'Other problems' if leaks else 'Problems'} found: {', '.join(others)}.")
    if passed := [kind for kind in report.checked if kind not in found]:
        lines.append(f"Nothing found by the checks for {', '.join(passed)}.")
    if not report.complete:
        lines.append('The audit is incomplete: it could not look at all of the dataset. See "Not checked".')
    elif report.not_checked:
        lines.append('This says nothing about what is listed under "Not checked".')
    return "\n".join(lines)


def _line(text: str) -> str:
    """Escape the text, so that a value from the dataset cannot start a line of the report."""
    return printable(text).replace("\n", "\\n")
