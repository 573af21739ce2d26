"""Copies and near copies that cross between sides, and copies whose labels disagree."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

from pipelines.audit.content import Content
from pipelines.audit.report import MAX_EXAMPLES, Finding, Kind, Pair, Report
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
    _report_crossings("duplicate", content, places, (((same, same), None) for same in places), report)
    if content.near_pairs is not None:
        _report_crossings("near_duplicate", content, places, content.near_pairs.items(), report)
    for column in report.label_columns:
        _report_conflicts(content, column, places.values(), report)


def _report_crossings(
    kind: Kind,
    content: Content,
    places: Mapping[str, list[Place]],
    pairs: Iterable[tuple[tuple[str, str], float | None]],
    report: Report,
) -> None:
    report.ran(kind)
    leaked: dict[Place, None] = {}
    examples, near = [], []
    for (one, other), similarity in sorted(pairs, key=lambda pair: -(pair[1] or 0)):
        crossings = [*_crossings(places[one], places[other]), *_crossings(places[other], places[one])]
        if crossings:
            leaked |= dict.fromkeys(scored for scored, _ in crossings)
            scored, learnt = map(_describe, crossings[0])
            examples.append(f"{scored} and {learnt}" + (f", similarity {similarity:.2f}" if similarity else ""))
            near += [Pair(scored, learnt, similarity)] if similarity else []
    if leaked:
        rows = rows_by_split(split for split, _ in leaked)
        copy = "A copy" if kind == "duplicate" else "A near copy"
        where = "in another fold" if all(split.is_fold for split, _ in leaked) else "on an earlier side"
        summary = f"{copy} of the {content.column or 'values'} of {describe_rows(rows)} is {where}."
        report.findings.append(
            Finding(kind, count_once(rows), examples[:MAX_EXAMPLES], summary, content.column, rows, near)
        )


def _crossings(learnt: list[Place], scored: list[Place]) -> Iterator[tuple[Place, Place]]:
    """Each of the scored rows that a model may have met, with the first row in which it may have."""
    # Splits come in the order of their sides, so the first is the earliest. Its own fold needs the next.
    sources = [learnt[0], *islice((place for place in learnt if place[0].side != learnt[0][0].side), 1)]
    for place in scored:
        if source := next((source for source in sources if source[0].is_before(place[0])), None):
            yield place, source


def _report_conflicts(content: Content, column: str, copies: Iterable[list[Place]], report: Report) -> None:
    labels = {split: split.labels(column) for split in content.fingerprints}
    if not any(map(any, labels.values())):
        return
    report.ran("label_conflict")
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
