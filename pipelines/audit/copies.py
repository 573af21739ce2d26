"""Reports copies and near copies that lie on two sides, and copies whose labels disagree."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

from pipelines.audit.content import Fingerprints
from pipelines.audit.report import CheckKind, NearPair, Report
from pipelines.audit.splits import Split, describe_rows, rows_by_split, shorten

RowInSplit = tuple[Split, int]


def check_copies(content: Fingerprints, report: Report) -> None:
    places: dict[str, list[RowInSplit]] = defaultdict(list)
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
    kind: CheckKind,
    content: Fingerprints,
    places: Mapping[str, list[RowInSplit]],
    pairs: Iterable[tuple[tuple[str, str], float | None]],
    report: Report,
) -> None:
    report.ran(kind)
    leaked: dict[RowInSplit, None] = {}
    examples, near = [], []
    for (one, other), similarity in sorted(pairs, key=lambda pair: -(pair[1] or 0)):
        crossings = [*_crossings(places[one], places[other]), *_crossings(places[other], places[one])]
        if crossings:
            leaked |= dict.fromkeys(scored for scored, _ in crossings)
            scored, learnt = (split.describe(row) for split, row in crossings[0])
            examples.append(f"{scored} and {learnt}" + (f", similarity {similarity:.2f}" if similarity else ""))
            near += [NearPair(scored, learnt, similarity)] if similarity else []
    if leaked:
        rows = rows_by_split(split for split, _ in leaked)
        copy = "A copy" if kind == "duplicate" else "A near copy"
        where = "in another fold" if all(split.is_fold for split, _ in leaked) else "on an earlier side"
        summary = f"{copy} of the {content.column or 'values'} of {describe_rows(rows)} is {where}."
        report.found(kind, content.column, rows, summary, examples, near)


def _crossings(learnt: list[RowInSplit], scored: list[RowInSplit]) -> Iterator[tuple[RowInSplit, RowInSplit]]:
    """Pair each of the `scored` rows that a model may have been trained on with the first such `learnt` row."""
    # The first row is on the earliest side. Rows in its fold need a source from another fold.
    sources = [learnt[0], *islice((place for place in learnt if place[0].side != learnt[0][0].side), 1)]
    for place in scored:
        if source := next((source for source in sources if source[0].is_before(place[0])), None):
            yield place, source


def _report_conflicts(content: Fingerprints, column: str, copies: Iterable[list[RowInSplit]], report: Report) -> None:
    labels = {split: split.labels(column) for split in content.fingerprints}
    if not any(map(any, labels.values())):
        return
    report.ran("label_conflict")
    affected, examples = [], []
    for places in copies:
        labelled = [(split, row) for split, row in places if labels[split][row] is not None]
        first_with = {str(labels[split][row]): (split, row) for split, row in reversed(labelled)}
        if len(first_with) > 1:
            affected += [split for split, _ in labelled]
            shown = sorted(first_with.items())[:3]
            examples.append("; ".join(f"{split.describe(row)} is {shorten(label)}" for label, (split, row) in shown))
    if affected:
        rows = rows_by_split(affected)
        summary = f"Equal {content.column or 'values'} with different {column}, in {describe_rows(rows)}."
        report.found("label_conflict", column, rows, summary, examples)
