"""Lists near copies, dropped items and rows for the page's script, and cuts each list to its share of the page."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from data_contracts.contract import Contract
from data_contracts.releases.manifest import Drop, NearCopies
from data_contracts.releases.release import Release
from data_contracts.support.page import script_json
from pipelines.core.cache import Cache
from pipelines.view.media import NO_ROOM, MediaPool
from pipelines.view.rows import PlacedRow, as_text, in_sample_order, names_of, take_turns

JsonObject = dict[str, Any]
ListedItem = PlacedRow | Drop | str
"""Is a row, a dropped item, or just a `source_path` if several items have that path."""

NOT_CACHED = "Its media is not in this machine's cache. Building the dataset here again brings it back."
_NOT_RECORDED = "A release of format 1 does not record what a dropped item held."
# Text may take these shares of the page, and media has the rest.
_TEXT_SHARES = {"pairs": 0.05, "dropped": 0.1, "rows": 0.25}
# The pairs and the dropped items may each take this share of the room for media. The rows get the rest.
_MEDIA_SHARE = 0.2
# Kept free in each item for the longest sentence on why it has no media.
_MEDIA_NOTE_BYTES = 110


@dataclass(frozen=True)
class PageList:
    total: int
    entries: list[JsonObject]
    without_room: int
    """Counts the entries that are listed without their media, for lack of room."""

    @property
    def is_cut(self) -> bool:
        return len(self.entries) < self.total

    @property
    def is_sample(self) -> bool:
        return len(self.entries) - self.without_room < self.total


@dataclass(frozen=True)
class PageLists:
    pairs: PageList
    dropped: PageList
    rows: PageList
    columns: list[str]
    """Names the columns that each row's `values` are from."""
    media: list[dict[str, str]]

    @property
    def rows_with_media(self) -> int:
        """Return how many rows have their clip or picture on the page."""
        positions = (entry["items"][0].get("media") for entry in self.rows.entries)
        return sum(isinstance(position, int) and "note" not in self.media[position] for position in positions)


def make_listings(release: Release, rows: Sequence[PlacedRow], cache: Cache, budget: int) -> PageLists:
    """Return the three lists and their media, which together take at most `budget` bytes as JSON."""
    contract, manifest = release.contract, release.manifest
    drops = take_turns(manifest.dropped if manifest else (), lambda drop: drop.reason)
    pairs = _pairs(manifest.near_copies if manifest else NearCopies(), rows, drops)
    dropped = _with_kept_rows(drops, rows)
    rows = in_sample_order(rows, contract)
    columns = [column.name for column in contract.columns if rows and column.name in rows[0].row.values]

    def row_entry(placed: PlacedRow) -> JsonObject:
        return {"items": [_describe(placed, contract)], "values": [as_text(placed.row.values.get(c)) for c in columns]}

    def drop_entry(listed: Sequence[ListedItem]) -> JsonObject:
        first, *kept = items = [_describe(one, contract) for one in listed]
        # Copies with different labels are dropped as a conflict, so a copy had the kept row's main label.
        if kept and first["reason"] == "copy":
            first["labels"] = kept[0]["labels"][:1]
        return {"items": items}

    texts: dict[str, Iterable[JsonObject]] = {
        "pairs": ({"items": [_describe(one, contract) for one in both], "similarity": value} for both, value in pairs),
        "dropped": map(drop_entry, dropped),
        "rows": map(row_entry, rows),
    }
    members: dict[str, Sequence[Sequence[ListedItem]]] = {
        "pairs": [both for both, _ in pairs],
        "dropped": dropped,
        "rows": [[placed] for placed in rows],
    }
    fitted = {name: _first_that_fit(entries, budget * _TEXT_SHARES[name]) for name, entries in texts.items()}
    for_media = budget - sum(spent for _, spent in fitted.values())

    pool, listings = MediaPool(), {}
    for name, (entries, _) in fitted.items():
        pool.limit = for_media if name == "rows" else pool.spent + int(for_media * _MEDIA_SHARE)
        if contract.medium != "table":
            for entry, listed in zip(entries, members[name], strict=False):
                for item, member in zip(entry["items"], listed, strict=True):
                    # An exact copy has the kept row's content, so it plays without the cache.
                    is_copy = name == "dropped" and item.get("reason") == "copy"
                    item["media"] = _media(listed[-1] if is_copy else member, pool, cache)
        without_room = sum(any(item.get("media") == NO_ROOM for item in entry["items"]) for entry in entries)
        listings[name] = PageList(len(members[name]), entries, without_room)
    return PageLists(**listings, columns=columns, media=pool.entries)


def _first_that_fit(entries: Iterable[JsonObject], budget: float) -> tuple[list[JsonObject], int]:
    kept, spent = [], 0
    for entry in entries:
        size = len(script_json(entry).encode()) + _MEDIA_NOTE_BYTES * len(entry["items"])
        if spent + size > budget:
            break
        kept.append(entry)
        spent += size
    return kept, spent


def _media(member: ListedItem, pool: MediaPool, cache: Cache) -> int | str | None:
    """Return the media's position in the pool, or why there is none. Return None for an item that was never decoded."""
    if isinstance(member, PlacedRow):
        return pool.add(id(member), member.row.media)
    if isinstance(member, str):
        return "Several items have this name, and the manifest does not say which is meant."
    if not member.content_sha256:
        return _NOT_RECORDED if member.reason in ("copy", "near_copy", "label_conflict") else None
    if pool.is_full:
        return NO_ROOM
    prepared = cache.find(member.content_sha256)
    return pool.add(member.content_sha256, prepared.media.get) if prepared else NOT_CACHED


def _describe(member: ListedItem, contract: Contract) -> JsonObject:
    if isinstance(member, str):
        return {"path": as_text(member)}
    if isinstance(member, Drop):
        return {"path": as_text(member.source_path), "reason": as_text(member.reason), "detail": as_text(member.detail)}
    values = member.row.values
    seconds = values.get("duration_sec")
    is_measured = any(task.is_measurement for task in contract.tasks)
    return {
        "path": as_text(values.get("source_path")),
        "side": member.side,
        **names_of(member, contract),
        **({"seconds": f"{seconds:.2f}"} if isinstance(seconds, float) else {}),
        "labels": [as_text(task.label_of(values)) for task in contract.tasks],
        **({"exact": [as_text(task.value_of(values)) for task in contract.tasks]} if is_measured else {}),
    }


def _with_kept_rows(drops: Sequence[Drop], rows: Sequence[PlacedRow]) -> list[list[ListedItem]]:
    """Return each dropped item, followed by the row that it is a copy or near copy of if the release holds that."""
    by_content = {placed.row.values.get("content_sha256"): placed for placed in rows}
    by_path: dict[object, list[PlacedRow]] = defaultdict(list)
    for placed in rows:
        by_path[placed.row.values.get("source_path")].append(placed)

    def kept(drop: Drop) -> list[PlacedRow]:
        if drop.reason == "copy" and drop.content_sha256:
            return [by_content[drop.content_sha256]] if drop.content_sha256 in by_content else []
        # Near copies, and the copies of format 1, name the other row only in their detail.
        named = by_path.get(drop.detail.partition("same as ")[2], [])
        return named if drop.reason in ("copy", "near_copy") and len(named) == 1 else []

    return [[drop, *kept(drop)] for drop in drops]


def _pairs(
    near: NearCopies, rows: Sequence[PlacedRow], drops: Sequence[Drop]
) -> list[tuple[list[ListedItem], float | None]]:
    """Return the near copies with their similarity. Pairs across groups come first, and then the most similar."""
    by_id = {placed.row.id: placed for placed in rows}
    by_path: dict[object, list[PlacedRow | Drop]] = defaultdict(list)
    for drop in drops:
        if drop.reason == "near_copy":
            by_path[drop.source_path].append(drop)
    if not near.pair_ids:  # Format 1 has only the paths.
        for placed in rows:
            by_path[placed.row.values.get("source_path")].append(placed)

    def member(path: str, row_id: str) -> ListedItem:
        return by_id.get(row_id) or (by_path[path][0] if len(by_path[path]) == 1 else path)

    def rank(pair: tuple[list[ListedItem], float | None]) -> tuple[bool, float]:
        groups = [member.row.group_id for member in pair[0] if isinstance(member, PlacedRow)]
        return len(groups) == 2 and groups[0] == groups[1], -(pair[1] or 0)

    listed = zip_longest(near.pairs, near.pair_ids, near.similarities)
    pairs = [(list(map(member, paths, ids or ("", ""))), similarity) for paths, ids, similarity in listed if paths]
    return sorted(pairs, key=rank)
