"""Finds the earlier row that a row comes from: the same content, another cut of its recording, or a near copy."""

import tempfile
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from data_contracts.media.audio import decode_audio
from data_contracts.media.images import decode_image
from data_contracts.releases.manifest import KnownRow
from pipelines.leakage.history import SIDES, History
from pipelines.leakage.near_copies import Search, audio_signature, image_signature
from pipelines.leakage.same_rows import same_rows

SignatureOf = Callable[[KnownRow], bytes | None]


@dataclass(frozen=True)
class Match:
    earlier: KnownRow
    kind: Literal["same", "recording", "near"]

    def changes_side(self, side: str) -> bool:
        """Return whether putting the row on `side` would move its content between training and test.

        A near copy of a former test row may be trained on, once that row is gone.
        """
        return side in SIDES and side != self.earlier.side and (self.kind != "near" or side == "test")

    def describe(self) -> str:
        relation = {"same": "was", "recording": "shares a recording with", "near": "is nearly the same as"}[self.kind]
        return f"{relation} {self.earlier.source_path}, on the {self.earlier.side} side of an earlier release"


def match_rows(
    history: History, rows: Sequence[KnownRow], signature_of: SignatureOf, near_sides: Collection[str] = SIDES
) -> dict[str, Match]:
    """Return the match of each row that has one, by its id.

    `signature_of` returns None for a row that is to stay out of the search for near copies.
    """
    medium = history.latest.contract.medium
    matches = {row_id: Match(earlier, "same") for row_id, earlier in same_rows(history.rows, rows, medium).items()}
    if medium == "table":
        return matches
    matches = _of_recordings(rows, {row.recording: row for row in reversed(history.rows) if row.recording}) | matches

    present = {row.content: row for row in rows}

    def earlier_signature(row: KnownRow) -> bytes | None:
        if row.content in present:
            return signature_of(present[row.content])
        return stored_signature(medium, history.media(row))

    new = list({row.id: row for row in rows if row.id not in matches}.values())
    earlier = [row for row in history.rows if row.side in near_sides]
    matches |= _near_matches(medium, new, signature_of, earlier, earlier_signature)

    # A recording that was saved again has another name, and is known by any call of it that is not silent.
    gone = {row.recording for row in history.rows} - {None, *(row.recording for row in rows)}
    renamed = {}
    for row in rows:
        match = matches.get(row.id)
        if row.recording and match and match.earlier.recording in gone and signature_of(row):
            renamed[row.recording] = match.earlier
    return _of_recordings(rows, renamed) | matches


def _of_recordings(rows: Sequence[KnownRow], earlier: Mapping[str, KnownRow]) -> dict[str, Match]:
    return {row.id: Match(earlier[str(row.recording)], "recording") for row in rows if row.recording in earlier}


def stored_signature(medium: str, data: bytes | None) -> bytes | None:
    if data is None:
        return None
    return audio_signature(decode_audio(data)) if medium == "audio" else image_signature(decode_image(data))


def _near_matches(
    medium: Literal["audio", "image"],
    new: Sequence[KnownRow],
    new_signature: SignatureOf,
    earlier: Sequence[KnownRow],
    earlier_signature: SignatureOf,
) -> dict[str, Match]:
    judged: list[KnownRow] = []
    ends = [0]
    # On disk, as a sound's signature holds its waveform.
    with tempfile.TemporaryFile() as signatures:

        def add(rows: Sequence[KnownRow], signature_of: SignatureOf) -> range:
            start = len(judged)
            for row in rows:
                if signature := signature_of(row):
                    judged.append(row)
                    ends.append(ends[-1] + signatures.write(signature))
            return range(start, len(judged))

        def load(index: int) -> bytes:
            signatures.seek(ends[index])
            return signatures.read(ends[index + 1] - ends[index])

        seekers = add(new, new_signature)
        targets = add(earlier, earlier_signature) if seekers else range(0)
        if not targets:
            return {}
        search = Search(medium, len(judged), load)
        partners: dict[int, int] = {}
        for side in SIDES:  # training rows first, as a near copy of one must stay out of the test
            partners |= search.partners(set(seekers) - partners.keys(), {i for i in targets if judged[i].side == side})
    return {judged[index].id: Match(judged[partner], "near") for index, partner in partners.items()}
