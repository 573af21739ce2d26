"""A release in the making: what each stage hands to the next."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from data_contracts.contract import Contract, Value
from data_contracts.errors import OpenFarmError, list_some
from data_contracts.releases.manifest import Drop, NearCopies, Provenance

Reason = Literal[
    "unlabelled",
    "not_a_crop",
    "copy",
    "label_conflict",
    "near_copy",
    "unparsed",
    "missing_file",
    "undecodable",
    "too_long",
]
REASONS: dict[str, str] = {
    "unlabelled": "The source gives no label",
    "not_a_crop": "A picture whose name gives no horse or score",
    "copy": "Same content as a row that was kept",
    "label_conflict": "Same content as another item with a different label",
    "near_copy": "A training row that is nearly the same as a test row",
    "unparsed": "Its name or row does not have the expected form",
    "missing_file": "A file that the table names is not there",
    "undecodable": "Its file cannot be decoded",
    "too_long": "Too long to keep whole, and no excerpt was asked for",
}
_NOT_WANTED = ("unlabelled", "not_a_crop")
_FAILURES = ("unparsed", "missing_file", "undecodable", "too_long")
_MAX_FAILED_PERCENT = 5
_SHARE_SLACK = 0.1


@dataclass(frozen=True, slots=True)
class Item:
    """A row to be. Its media waits in the cache."""

    id: str
    source_path: str
    groups: tuple[str, ...]
    side: str | None
    values: dict[str, Value]
    cache_key: str | None = None
    has_signature: bool = False


@dataclass(frozen=True)
class Draft:
    contract: Contract
    source: Provenance
    rows_in: int
    dropped: list[Drop]
    recipe: dict[str, Value] = field(default_factory=dict)
    items: list[Item] = field(default_factory=list)
    splits: dict[str, list[Item]] = field(default_factory=dict)
    sides: dict[str, str] = field(default_factory=dict)
    merged: dict[str, tuple[str, ...]] = field(default_factory=dict)
    near_copies: NearCopies = field(default_factory=NearCopies)


def drop(source_path: str, reason: Reason, detail: str = "") -> Drop:
    return Drop(source_path=source_path, reason=reason, detail=detail)


def count_reasons(dropped: list[Drop] | tuple[Drop, ...]) -> dict[str, int]:
    return dict(sorted(Counter(item.reason for item in dropped).items()))


def refuse_if_many_failed(draft: Draft) -> None:
    """A few odd items are normal. Many mean that these are not the files that the parser was written for."""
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


def split_warnings(draft: Draft) -> Iterator[str]:
    """What a user should hear about a draft that has been split."""
    if failed := [item for item in draft.dropped if item.reason in _FAILURES]:
        yield f"{len(failed):,} item(s) could not be read: {_list_drops(failed)}."
    train, test = (len(draft.splits[split]) for split in ("train_raw", "test_raw"))
    share, target = test / (train + test), draft.recipe.get("test_share")
    if isinstance(target, float) and abs(share - target) > _SHARE_SLACK:
        yield f"The test side has {share:.0%} of the rows, not {target:.0%}, as groups stay whole and on known sides."
    if draft.near_copies.unjudged * 2 > draft.rows_in - len(draft.dropped):
        yield (
            f"{draft.near_copies.unjudged:,} items are too short, silent or flat to search for near copies. "
            "Look at some. If they were cut by start and end, check that those are seconds."
        )


def _list_drops(dropped: list[Drop]) -> str:
    return list_some((f"{item.source_path} ({item.detail or item.reason})" for item in dropped), limit=5)
