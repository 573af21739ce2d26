"""Warns of calls that are marked twice, as by two annotators. Their ends differ, so they are not exact copies."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence

from data_contracts.errors import list_some
from pipelines.intake.dataset_rows import DatasetRow, GatheredRows
from pipelines.intake.label_kinds import LabelColumn

# Compare only this many on each side, so that a pile of selections does not take quadratic time.
_NEIGHBOURS = 8


def overlap_warnings(found: GatheredRows, labels: Sequence[LabelColumn]) -> Iterator[str]:
    rows = found.rows
    pairs = sorted(set(_overlapping(rows, labels[0])))
    if not pairs:
        return
    places = {at: found.short_place(rows[at]) for pair in pairs for at in pair}
    tables = sorted({found.table_names[rows[at].where] for at in places})
    yield (
        f"{len(places):,} selections mostly overlap another of their recording and channel, in "
        f"{list_some(tables)}. The first are {' and '.join(places[at] for at in pairs[0])}. Each is kept, so a call "
        "that is marked twice counts twice. Keep one selection of it, or name only one annotator's tables."
    )
    for label in labels:
        conflicts = [
            f"{label.values[one]!r} in {places[one]} but {label.values[other]!r} in {places[other]}"
            for one, other in pairs
            if len({label.values[one], label.values[other]} - {None}) > 1
        ]
        if conflicts:
            yield (
                f"{len(conflicts):,} pair(s) of overlapping selections differ in {label.column}: "
                f"{list_some(conflicts)}. If a pair is one call, settle its label."
            )


def _overlapping(rows: Sequence[DatasetRow], label: LabelColumn) -> Iterator[tuple[int, int]]:
    """Yield the positions of pairs of labelled rows in which one holds the other's middle, and so half its length."""
    tracks = defaultdict(list)
    for at, row in enumerate(rows):
        if row.span and label.values[at]:
            tracks[row.path, row.channel or 1].append((sum(row.span) / 2, row.span, at))
    for track in tracks.values():
        track.sort()
        middles = [middle for middle, _, _ in track]
        for index, (_, span, at) in enumerate(track):
            first = max(bisect_right(middles, span[0]), index - _NEIGHBOURS)
            last = min(bisect_left(middles, span[1]), index + _NEIGHBOURS + 1)
            # Equal times give exact copies, of which the split keeps one or none.
            yield from ((min(at, other), max(at, other)) for _, times, other in track[first:last] if times != span)
