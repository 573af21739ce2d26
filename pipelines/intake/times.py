"""Reads and checks the start, end and channel that place a call in its recording."""

import math
import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import gettempdir

from data_contracts.errors import MediaError, OpenFarmError, list_some
from data_contracts.tables.cell_values import number_in
from data_contracts.tables.spelling import NO_VALUE, normalize
from data_contracts.tables.table import Table
from pipelines.core.member import Member
from pipelines.intake.dataset_rows import DatasetRow, GatheredRows, Span
from pipelines.intake.label_kinds import LabelColumn

_CLOCK = re.compile(r"(?:([0-9]{1,3}):)?([0-9]{1,4}):([0-9]{1,2}(?:[.,][0-9]+)?)")
_WHOLE_MINUTES = re.compile(r"(?<![0-9:])[0-9]{1,3}:[0-9]{2}:00(?![.,]?[0-9])|[0-9] ?[AP]M$")
_AS_HOURS = (
    "A spreadsheet stores a typed 1:30 as an hour and a half (1:30:00), not as 90 seconds. "
    "Write the times in seconds, or as 0:01:30."
)
_MAX_CHANNEL = 1024
# Compare only this many on each side, so that a pile of selections does not take quadratic time.
_NEIGHBOURS = 8


def spans(table: Table, start: str, end: str) -> list[Span | None]:
    """Return each row's start and end in seconds, or None, for the whole file, if both are blank."""
    found: list[Span | None] = []
    for row, *texts in zip(table.rows, table.column(start), table.column(end), strict=True):
        first, last = map(seconds, texts)
        if all(normalize(text) in NO_VALUE for text in texts):
            found.append(None)
        elif 0 <= first <= last < math.inf:
            found.append((round(first, 6), round(last, 6)))
        else:
            raise OpenFarmError(
                f"{table.place(row)}: {texts[0]!r} to {texts[1]!r} is no stretch of a recording. "
                + _likely_cause(texts, start, end)
            )
    return found


def moments(table: Table, start: str) -> list[Span | None]:
    """Return each row's time in its video, as a span of no length, or None if it is blank."""
    found: list[Span | None] = []
    for row, text in zip(table.rows, table.column(start), strict=True):
        time = round(seconds(text), 6)
        if not (0 <= time < math.inf or normalize(text) in NO_VALUE):
            raise OpenFarmError(
                f"{table.place(row)}: {text!r} is no time in a video. Give {start} from the start of the video, in "
                "seconds (12.5) or as h:mm:ss."
            )
        found.append((time, time) if time >= 0 else None)
    return found


def _likely_cause(texts: Sequence[str], start: str, end: str) -> str:
    first, last = map(seconds, texts)
    if any(map(is_whole_minutes, texts)):
        return _AS_HOURS
    if any(normalize(text) in NO_VALUE for text in texts):
        return f"One of the two is missing. Fill it in, or if the row marks a point, make {end} equal to {start}."
    if not (math.isfinite(first) and math.isfinite(last)):
        return f"Give {start} and {end} from the start of the recording, in seconds (12.5) or as h:mm:ss."
    if first < 0:
        return "It starts before the recording does. Check for a time offset in the program that marked it."
    return f"It ends before it starts. Check that {start} and {end} are not swapped, and that {end} is no duration."


def seconds(text: str) -> float:
    if clock := _CLOCK.fullmatch(text):
        return int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", "."))
    try:
        return float(text.replace(",", ".").removesuffix("s"))
    except ValueError:
        return math.nan


def is_whole_minutes(text: str) -> bool:
    return _WHOLE_MINUTES.search(text) is not None


def channel_in(cell: str, place: str) -> int | None:
    if normalize(cell) in NO_VALUE:
        return None
    number = number_in(cell)
    if number is None or number != int(number) or not 1 <= number <= _MAX_CHANNEL:
        raise OpenFarmError(f"{place}: {cell!r} is no channel. Count the channels from 1, or leave it blank for all.")
    return int(number)


def span_warnings(table: Table, rows: Sequence[DatasetRow]) -> Iterator[str]:
    """Warn of a file that several rows name whole, and stop at one that is named both whole and in part."""
    cut = {row.path for row in rows if row.span}
    if whole := [row for row in rows if row.path in cut and not row.span]:
        raise OpenFarmError(
            f"{table.places(whole)}: the start and end are blank, though other rows cut calls "
            "from the same recording. Fill them in, or remove the rows."
        )
    uses = Counter((row.path, row.channel) for row in rows if row.path and row.path not in cut)
    if repeated := sorted({path for (path, _), count in uses.items() if count > 1}):
        yield f"Several rows name {list_some(repeated)}. If they are calls inside it, name the start and end columns."


def hours_warnings(table: Table, rows: Sequence[DatasetRow]) -> Iterator[str]:
    if rows and all(row.hours_or_minutes for row in rows):
        every = f"frame of {table.where} is" if rows[0].is_frame else f"call of {table.where} ends"
        yield f"Every {every} on a whole minute, such as {rows[0].hours_or_minutes}. {_AS_HOURS}"


def refuse_minutes_as_hours(table: Table, rows: Sequence[DatasetRow], members: Mapping[str, Member]) -> None:
    """Stop at a time that is past the recording's end, but would fit if its hours were minutes."""
    from data_contracts.media.audio import open_recording

    doubtful = defaultdict(list)
    for row in rows:
        if row.hours_or_minutes and row.path and row.span and not row.is_frame:
            doubtful[row.path].append((row.span[1], row))
    for path, ends in doubtful.items():
        try:
            with members[path].unpacked(Path(gettempdir())) as content, open_recording(content) as recording:
                length = recording.frames / recording.rate
        except MediaError:
            continue  # The media stage reports this file.
        for end, row in ends:
            if end / 60 - 1 < length < end - 1:
                raise OpenFarmError(
                    f"{table.place(row)}: {row.hours_or_minutes} is past the end of {path}. {_AS_HOURS}"
                )


def overlap_warnings(found: GatheredRows, labels: Sequence[LabelColumn]) -> Iterator[str]:
    """Warn of calls that are marked twice, as by two annotators. Their ends differ, so they are not exact copies."""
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
