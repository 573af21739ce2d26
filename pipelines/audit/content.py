"""Gives each row a fingerprint that its exact copies share, and finds the near copies among the rows."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import IO, Literal

import numpy as np

from data_contracts.contract import Contract
from data_contracts.errors import MediaError, list_some
from data_contracts.media.audio import Sound, encode_wav, open_recording
from data_contracts.media.images import decode_image, image_fingerprint
from data_contracts.support.files import sha256
from data_contracts.support.progress import progress_bar
from pipelines.audit.report import Report
from pipelines.audit.splits import Split, describe_rows, rows_by_split, whole_splits
from pipelines.intake.column_words import names_a_split, names_an_id
from pipelines.leakage.flat import FLAT_LEVELS, is_flat_picture
from pipelines.leakage.near_copies import audio_signature, find_pairs, image_signature

SoundOrPicture = Literal["audio", "image"]

MAX_SAMPLES = 30_000_000  # Over all channels: ten minutes of mono at 48 kHz
_MIN_DISTINCT_SHARE = 0.8
_NO_FILE = "there is no file for them"
_UNDECODABLE = "the files cannot be decoded or are too large, so only their bytes were compared"
_FLAT = "they are silent or of one colour, which any two animals could have in common"


@dataclass
class Fingerprints:
    column: str | None
    """Is None where the fingerprints are of a table's whole rows."""
    fingerprints: dict[Split, list[str | None]]
    near_pairs: dict[tuple[str, str], float] | None = None
    """Maps the fingerprints of each pair of near copies to their similarity. It is None if no search ran."""


def read_contents(splits: Sequence[Split], contract: Contract | None, report: Report) -> list[Fingerprints]:
    columns = list(dict.fromkeys(column for split in splits for column in split.media))
    if contract and contract.medium in columns:
        return [_read_media(splits, contract.medium, report)]
    if columns:
        return [_read_media(splits, column, report) for column in columns]
    if column := splits[0].file_column:
        report.skip(
            f"Copies under other names, and near copies: give the folder of the files in {column} with --media."
        )
        report.notes.append(f"Rows count as copies if they agree in {column}.")
        names = {split: [str(name) if name else None for name in split.column(column)] for split in splits}
        return [Fingerprints(column, names)]
    if contract:
        report.skip("Copies and label conflicts: these rows hold no media, and two records may well read alike.")
        return []
    report.skip("Near copies: they are found in sounds and pictures, and no column holds any.")
    return _read_table(splits, report)


@dataclass
class _Signatures:
    """Keeps the signatures for the near-copy search in a file, since together they are about as large as the media."""

    file: IO[bytes]
    spans: dict[SoundOrPicture, dict[str, tuple[int, int]]] = field(default_factory=dict)

    def add(self, medium: SoundOrPicture, fingerprint: str, signature: bytes) -> None:
        self.spans.setdefault(medium, {})[fingerprint] = self.file.tell(), self.file.write(signature)

    def pairs(self, medium: SoundOrPicture) -> dict[tuple[str, str], float]:
        fingerprints = list(self.spans[medium])

        def load(item: int) -> bytes:
            start, size = self.spans[medium][fingerprints[item]]
            self.file.seek(start)
            return self.file.read(size)

        pairs = find_pairs(medium, len(fingerprints), load)
        return {(fingerprints[i], fingerprints[j]): similarity for (i, j), similarity in pairs.items()}


def _read_media(splits: Sequence[Split], column: str, report: Report) -> Fingerprints:
    found = Fingerprints(column, {split: [] for split in splits})
    examined: dict[str, tuple[str | None, str | None]] = {}  # A balanced split repeats the files of its raw one.
    gaps: dict[str, list[tuple[Split, int]]] = {}
    with tempfile.TemporaryFile() as file, progress_bar(column, sum(split.rows for split in splits)) as bar:
        signatures = _Signatures(file)
        for split in splits:
            for row, data in enumerate(split.media[column]() if column in split.media else [None] * split.rows):
                if data and (digest := sha256(data)) not in examined:
                    examined[digest] = _examine(data, signatures)
                fingerprint, gap = examined[digest] if data else (None, _NO_FILE)
                found.fingerprints[split].append(fingerprint)
                if gap:
                    gaps.setdefault(gap, []).append((split, row))
                bar.update()
        if signatures.spans:
            found.near_pairs = dict(pair for medium in signatures.spans for pair in signatures.pairs(medium).items())
    for gap, rows in gaps.items():
        what = "Copies" if gap in (_NO_FILE, _FLAT) else "Near copies"
        what = f"{what} of {column} in {describe_rows(rows_by_split(split for split, _ in rows))}: {gap}."
        if gap in (_NO_FILE, _UNDECODABLE):
            report.miss(f"{what} They are {list_some((split.describe(row) for split, row in rows), 3)}.")
        else:
            report.skip(what)
    return found


def _examine(data: bytes, signatures: _Signatures) -> tuple[str | None, str | None]:
    """Return a file's fingerprint, and the reason if its copies or near copies cannot be found."""
    medium: SoundOrPicture
    try:
        image = decode_image(data)
        if is_flat_picture(image):
            return None, _FLAT
        medium, fingerprint, signature = "image", image_fingerprint(image), image_signature(image)
    except MediaError:
        try:
            sound = _decode_sound(data)
        except MediaError:
            return sha256(data), _UNDECODABLE
        if np.ptp(sound.samples) * 2**15 <= 2 * FLAT_LEVELS:
            return None, _FLAT
        medium, fingerprint, signature = "audio", sha256(encode_wav(sound)), audio_signature(sound)
    if signature is None:
        return fingerprint, "too short, silent or flat to judge"
    signatures.add(medium, fingerprint, signature)
    return fingerprint, None


def _decode_sound(data: bytes) -> Sound:
    with open_recording(data) as recording:
        # A header may claim any rate, and a very low one would swell when resampled.
        if recording.frames * recording.channels > MAX_SAMPLES or recording.length_at(8000) > MAX_SAMPLES:
            raise MediaError("it is too long")
        return Sound(recording.read(0, recording.frames, recording.rate), recording.rate)


def _read_table(splits: Sequence[Split], report: Report) -> list[Fingerprints]:
    """Fingerprint each row of a table by all its values but its ids, groups and label."""
    aside = {*report.label_columns, *report.group_columns}
    shared = [name for name in splits[0].values if all(name in split.values for split in splits)]
    columns = [name for name in shared if name not in aside and not names_an_id(name) and not names_a_split(name)]
    if not columns:
        report.skip("Copies and label conflicts: the rows hold nothing but ids, groups and the label.")
        return []
    fingerprints: dict[Split, list[str | None]] = {
        split: [
            sha256(repr(row)) if any(value not in (None, "") for value in row) else None
            for row in zip(*map(split.column, columns), strict=True)
        ]
        for split in splits
    }
    largest = max(whole_splits(splits), key=lambda split: split.rows)
    if len(set(fingerprints[largest])) < _MIN_DISTINCT_SHARE * largest.rows:
        report.skip(
            f"Copies and label conflicts: so many rows of {largest.name} read alike that equal rows prove nothing."
        )
        return []
    report.notes.append(f"Rows count as copies if they agree in {list_some(columns)}.")
    return [Fingerprints(None, fingerprints)]
