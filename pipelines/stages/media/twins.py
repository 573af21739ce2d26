"""Finds twins, which are files that hold the same recording, and keeps the calls that were cut from them together."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from data_contracts.errors import list_some
from data_contracts.support.files import sha256
from pipelines.core.member import Member
from pipelines.core.record import Record
from pipelines.intake.contract import RECORDING
from pipelines.stages.media.dispatch import Dispatcher, MediaResult
from pipelines.stages.media.worker import MediaInput, worker_versions


def opening_inputs(records: Iterable[Record]) -> list[MediaInput]:
    """Ask for a hash of each recording's opening. Only files that open alike need to be decoded in full."""
    files = {
        record.media.sha256: record.media for record in records if record.media and RECORDING.name in record.values
    }
    return [_fingerprint_input(file, "opening") for file in files.values()]


def find_twins(
    openings: Sequence[MediaInput], results: Mapping[str, MediaResult], workers: Dispatcher
) -> list[list[Member]]:
    """Return the sets of files that decode to the same sound, unless that sound is constant."""
    wholes = [_fingerprint_input(file, "whole") for files in _alike(openings, results) for file in files]
    results = workers.results(wholes)
    return _alike([whole for whole in wholes if not results[whole.key].notes.is_constant], results)


def join_twins(
    records: Sequence[Record], twins: Sequence[Sequence[Member]]
) -> tuple[list[Record], list[tuple[str, ...]]]:
    """Return the records with one `recording` for each set of twins, and the links between their groups."""
    set_of = {file.sha256: index for index, files in enumerate(twins) for file in files}
    positions = defaultdict(list)
    for position, record in enumerate(records):
        if record.media and record.media.sha256 in set_of:
            positions[set_of[record.media.sha256]].append(position)
    joined, links = list(records), []
    for of_one_recording in positions.values():
        calls = [records[position] for position in of_one_recording]
        names = {str(call.values[RECORDING.name]) for call in calls}
        for position, call in zip(of_one_recording, calls, strict=True):
            joined[position] = replace(call, values=call.values | {RECORDING.name: min(names)})
        # A row whose side the source fixes has no such group.
        groups = {f"{RECORDING.name}={name}" for name in names} & {group for call in calls for group in call.groups}
        if len(groups) > 1:
            links.append(tuple(sorted(groups)))
    return joined, sorted(links)


def sound_links(records: Iterable[Record], results: Mapping[str, MediaResult]) -> list[tuple[str, ...]]:
    """Link each recording to a name made from its length and opening, so a later release knows it in any file."""
    links = set()
    for record in records:
        if record.media and (name := f"{RECORDING.name}={record.values.get(RECORDING.name)}") in record.groups:
            notes = results[_fingerprint_input(record.media, "opening").key].notes
            if notes.fingerprint and not notes.is_constant:
                links.add((name, f"sound={notes.fingerprint[:12]}"))
    return sorted(links)


def twin_warnings(twins: Sequence[Sequence[Member]]) -> list[str]:
    names = sorted(" = ".join(sorted(file.name for file in files)) for files in twins)
    warning = f"{len(twins):,} recording(s) are saved more than once, and each counts as one: {list_some(names, 5)}."
    return [warning] if twins else []


def _fingerprint_input(file: Member, part: Literal["opening", "whole"]) -> MediaInput:
    return MediaInput(sha256(f"{worker_versions()} {file.sha256} {part}"), file, fingerprint_of=part)


def _alike(inputs: Iterable[MediaInput], results: Mapping[str, MediaResult]) -> list[list[Member]]:
    files = defaultdict(list)
    for media_input in inputs:
        if fingerprint := results[media_input.key].notes.fingerprint:
            files[fingerprint].append(media_input.media)
    return [alike for alike in files.values() if len(alike) > 1]
