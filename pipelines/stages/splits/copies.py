"""Decides which of several equal, or nearly equal, items are kept."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence

from data_contracts.contract import Contract
from data_contracts.errors import list_some
from data_contracts.media.images import decode_image
from data_contracts.releases.manifest import Drop, NearCopies
from pipelines.core.cache import Cache
from pipelines.core.draft import Item, drop_item
from pipelines.leakage.flat import is_flat_picture, is_silent_row
from pipelines.leakage.near_copies import Search


def is_flat(item: Item, cache: Cache) -> bool:
    """Return whether an item is a silent clip or a picture of one colour."""
    if item.has_signature or item.cache_key is None:
        return False
    if isinstance(item.values.get("rms_energy"), float) and isinstance(item.values.get("peak_abs_amplitude"), float):
        return is_silent_row(item.values)
    return is_flat_picture(decode_image(cache.require(item.cache_key).media["image"]))


def exact_copies(items: Iterable[Item]) -> list[list[Item]]:
    """Return the sets of items that have the same decoded sound or picture."""
    by_content = defaultdict(list)
    for item in items:
        if content := item.content_sha256:
            by_content[content].append(item)
    return [same for same in by_content.values() if len(same) > 1]


def drop_conflicts(items: Sequence[Item], contract: Contract) -> tuple[list[Item], list[Drop]]:
    """Return the items that are kept and the drops, which are all copies whose labels disagree."""
    dropped: dict[int, Drop] = {}
    for same in exact_copies(items):
        for task in contract.tasks:
            if len(labels := {label for item in same if (label := task.value_of(item.values))}) > 1:
                names = list_some(sorted(item.source_path for item in same), limit=4)
                detail = f"{names} are labelled {' and '.join(sorted(labels))}"
                dropped |= {id(item): drop_item(item, "label_conflict", detail) for item in same}
                break
    return [item for item in items if id(item) not in dropped], list(dropped.values())


def drop_copies(
    items: Sequence[Item], within: Callable[[Item], Hashable], preference: Callable[[Item], int] = lambda item: 0
) -> tuple[list[Item], list[Drop]]:
    """Keep one copy for each value of `within`: the lowest in `preference`, and then the first in a fixed order."""
    dropped = {}
    for same in exact_copies(items):
        survivors: dict[Hashable, Item] = {}
        for item in sorted(same, key=lambda item: (preference(item), item.id, item.source_path, item.groups)):
            survivor = survivors.setdefault(within(item), item)
            if survivor is not item:
                dropped[id(item)] = drop_item(item, "copy", f"same as {survivor.source_path}")
    return [item for item in items if id(item) not in dropped], list(dropped.values())


def drop_near_copies(
    items: Sequence[Item], item_side: Callable[[Item], str], contract: Contract, cache: Cache
) -> tuple[list[Item], list[Drop], NearCopies]:
    """Drop each training item that is a near copy of a test item, and list the pairs that were found.

    Where many items resemble each other, only enough pairs are listed to connect them.
    """
    if contract.medium == "table":
        return list(items), [], NearCopies()
    judged = [item for item in items if item.has_signature]
    search = Search(contract.medium, len(judged), lambda i: cache.require(judged[i].cache_key).signature or b"")
    train, test = ({i for i, item in enumerate(judged) if item_side(item) == side} for side in ("train", "test"))
    partners = search.partners(train, test)
    # Folds follow the listed pairs, so the training rows that stay are linked without the help of any other row.
    search.link(train - partners.keys())
    search.link(set(range(len(judged))))
    dropped = {
        judged[i].id: drop_item(judged[i], "near_copy", f"nearly the same as {judged[j].source_path}")
        for i, j in partners.items()
    }
    pairs = [(judged[i], judged[j], similarity) for (i, j), similarity in search.pairs.items()]
    pairs.sort(key=lambda pair: [(item.source_path, item.id) for item in pair[:2]])
    listed = NearCopies(
        pairs=tuple((one.source_path, other.source_path) for one, other, _ in pairs),
        pair_ids=tuple((one.id, other.id) for one, other, _ in pairs),
        similarities=tuple(similarity for _, _, similarity in pairs),
        unjudged=len(items) - len(judged),
    )
    return [item for item in items if item.id not in dropped], list(dropped.values()), listed
