"""Defines what the stages hand to each other, and the reasons for which an item is dropped."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from data_contracts.contract import Contract, Value
from data_contracts.errors import OpenFarmError, list_some
from data_contracts.releases.manifest import Drop, KnownRow, NearCopies, Provenance

Reason = Literal[
    "unlabelled",
    "not_a_crop",
    "not_supplied",
    "copy",
    "label_conflict",
    "near_copy",
    "changed_side",
    "unparsed",
    "missing_file",
    "undecodable",
    "too_long",
]
REASONS: dict[str, str] = {
    "unlabelled": "The source gives no label",
    "not_a_crop": "A picture whose name gives no horse or score",
    "not_supplied": "Its file is not there. Its animal is unknown, so it would be neither trained nor tested on",
    "copy": "Same content as a row that was kept",
    "label_conflict": "Same content as another item with a different label",
    "near_copy": "A training row that is nearly the same as a test row",
    "changed_side": "Its content was on the other side of an earlier release",
    "unparsed": "Its name or row does not have the expected form",
    "missing_file": "A file that the table names is not there",
    "undecodable": "Its file cannot be decoded",
    "too_long": "Too long to keep whole, and no excerpt was asked for",
}
_NOT_WANTED = ("unlabelled", "not_a_crop", "not_supplied")
_FAILURES = ("unparsed", "missing_file", "undecodable", "too_long")
_MAX_FAILED_PERCENT = 5


@dataclass(frozen=True, slots=True)
class Item:
    """Holds the values of a future row. Its media stays in the cache, under `cache_key`."""

    id: str
    source_path: str
    groups: tuple[str, ...]
    side: str | None
    values: dict[str, Value]
    cache_key: str | None = None
    has_signature: bool = False

    @property
    def content_sha256(self) -> str | None:
        """Return the hash of the decoded sound or picture, or None for a row of a table."""
        content = self.values.get("content_sha256")
        return str(content) if content else None


@dataclass(frozen=True)
class Draft:
    """Holds what every stage knows of the release that is being made. Each stage's result carries one."""

    contract: Contract
    source: Provenance
    rows_in: int
    dropped: list[Drop]
    warnings: list[str] = field(default_factory=list)
    """These are from the latest stage alone."""


@dataclass(frozen=True)
class Decoded:
    """Holds the result of the media stage: an item for each record whose file could be decoded."""

    draft: Draft
    items: list[Item]
    links: list[tuple[str, ...]]
    """The groups in each tuple stay together, although no item names them both."""
    recipe: dict[str, Value]


@dataclass(frozen=True)
class Divided:
    """Holds the result of the splits stage: the rows of each split, and the `Manifest` fields that it decides."""

    draft: Draft
    splits: dict[str, list[Item]]
    recipe: dict[str, Value]
    sides: dict[str, str]
    folds: dict[str, int]
    merged: dict[str, tuple[str, ...]]
    absent: list[KnownRow]
    near_copies: NearCopies

    @property
    def contract(self) -> Contract:
        return self.draft.contract


def drop(source_path: str, reason: Reason, detail: str = "") -> Drop:
    return Drop(source_path=source_path, reason=reason, detail=detail)


def drop_item(item: Item, reason: Reason, detail: str) -> Drop:
    return Drop(source_path=item.source_path, reason=reason, detail=detail, content_sha256=item.content_sha256)


def count_reasons(dropped: Iterable[Drop]) -> dict[str, int]:
    return dict(sorted(Counter(item.reason for item in dropped).items()))


def refuse_if_many_failed(draft: Draft) -> None:
    """Stop the build if no item has a label or over 5% cannot be read, as these are then the wrong files."""
    wanted = draft.rows_in - sum(item.reason in _NOT_WANTED for item in draft.dropped)
    failed = [item for item in draft.dropped if item.reason in _FAILURES]
    if not wanted:
        raise OpenFarmError(
            f"The files of {draft.contract.name} hold no labelled item. Check that they are the right ones."
        )
    if len(failed) * 100 > wanted * _MAX_FAILED_PERCENT:
        raise OpenFarmError(
            f"{len(failed):,} of the {wanted:,} items of {draft.contract.name} could not be read, which is more than "
            f"{_MAX_FAILED_PERCENT}%: {_list_drops(failed)}. Mend or replace these files, then build again."
        )


def unreadable_warnings(draft: Draft) -> list[str]:
    failed = [item for item in draft.dropped if item.reason in _FAILURES]
    return [f"{len(failed):,} item(s) could not be read: {_list_drops(failed)}."] if failed else []


def _list_drops(dropped: list[Drop]) -> str:
    return list_some((f"{item.source_path} ({item.detail or item.reason})" for item in dropped), limit=5)
