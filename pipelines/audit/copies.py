"""Copies and near copies that cross between sides, and copies whose labels disagree."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from pipelines.audit.content import Content
from pipelines.audit.labels import labels_of
from pipelines.audit.report import MAX_EXAMPLES, Finding, Kind, Report
from pipelines.audit.splits import Split, count_once, describe_rows, rows_by_split, shorten

Place = tuple[Split, int]


def check_copies(content: Content, report: Report) -> None:
    places: dict[str, list[Place]] = defaultdict(list)
    for split, fingerprints in content.fingerprints.items():
        for row, fingerprint in enumerate(fingerprints):
            if fingerprint:
                places[fingerprint].append((split, row))
    if len({split.side for rows in places.values() for split, _ in rows}) < 2:
        return
    _report_crossings("duplicate", content, places, ((same, same) for same in places), report)
    if content.near_pairs is not None:
        both_ways = (way for pair in content.near_pairs for way in (pair, pair[::-1]))
        _report_crossings("near_duplicate", content, places, both_ways, report)
    for column in report.label_columns:
        _report_conflicts(content, column, places.values(), report)


def _report_crossings(
    kind: Kind, content: Content, places: Mapping[str, list[Place]], pairs: Iterable[tuple[str, str]], report: Report
) -> None:
    report.ran(kind)
    sources: dict[Place, Place] = {}
    examples = []
    for learnt, scored in pairs:
        # Splits come in the order of their sides, so the first place is on the earliest.
        source = places[learnt][0]
        if leaked := [place for place in places[scored] if source[0].is_before(place[0]) and place not in sources]:
            sources |= dict.fromkeys(leaked, source)
            examples.append(f"{_describe(leaked[0])} and {_describe(source)}")
    if sources:
        rows = rows_by_split(split for split, _ in sources)
        copy = "A copy" if kind == "duplicate" else "A near copy"
        summary = f"{copy} of the {content.column or 'values'} of {describe_rows(rows)} is on an earlier side."
        report.findings.append(Finding(kind, count_once(rows), examples[:MAX_EXAMPLES], summary, content.column, rows))


def _report_conflicts(content: Content, column: str, copies: Iterable[list[Place]], report: Report) -> None:
    report.ran("label_conflict")
    labels = {split: labels_of(split, column) for split in content.fingerprints}
    affected, examples = [], []
    for places in copies:
        labelled = [(label, (split, row)) for split, row in places if (label := labels[split][row]) is not None]
        if len(one_each := dict(reversed(labelled))) > 1:
            affected += [split for _, (split, _) in labelled]
            shown = sorted(one_each)[:3]
            examples.append("; ".join(f"{_describe(one_each[label])} is {shorten(label)}" for label in shown))
    if affected:
        rows = rows_by_split(affected)
        summary = f"Equal {content.column or 'values'} with different {column}, in {describe_rows(rows)}."
        report.findings.append(
            Finding("label_conflict", count_once(rows), examples[:MAX_EXAMPLES], summary, column, rows)
        )


def _describe(place: Place) -> str:
    split, row = place
    return split.describe(row)
