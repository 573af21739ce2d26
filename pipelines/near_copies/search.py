"""The index that proposes pairs, so that no item is compared with all the others."""

import hashlib
from array import array
from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from pipelines.near_copies.audio import same_sound
from pipelines.near_copies.images import same_picture
from pipelines.near_copies.signature import Signature

# Among the items that share one key, each meets this many on either side. Without a bound, one common key would
# make the search quadratic.
MAX_NEIGHBOURS = 200

_LOW_HALF = np.uint64(0xFFFF_FFFF)
_HALF = np.uint64(32)


def find_pairs(medium: Literal["audio", "image"], count: int, load: Callable[[int], bytes]) -> list[tuple[int, int]]:
    """The near copies among `count` signatures, as sorted pairs `(i, j)` with `i < j`.

    Only the keys stay in memory: `load(i)` is called again for each candidate.
    """
    is_copy = same_sound if medium == "audio" else same_picture
    entries, items = _index(count, load)
    pairs = []
    for rank, partners in _candidates(entries, count):
        item = items[rank]
        signature = Signature.from_bytes(load(item))
        for other in (items[partner] for partner in partners):
            if is_copy(signature, Signature.from_bytes(load(other))):
                pairs.append((min(item, other), max(item, other)))
    return sorted(pairs)


def _index(count: int, load: Callable[[int], bytes]) -> tuple[NDArray[np.uint64], list[int]]:
    """Sorted entries of a key in the high half and a rank in the low half, and the item of each rank.

    Items are ranked by a hash of their signature, so that the order of the input decides nothing.
    """
    packed = array("Q")
    digests, ends = [], [0]
    for item in range(count):
        data = load(item)
        digests.append(hashlib.sha256(data).digest())
        packed.frombytes((np.unique(Signature.from_bytes(data).keys).astype(np.uint64) << _HALF).tobytes())
        ends.append(len(packed))
    items = sorted(range(count), key=digests.__getitem__)
    entries = np.frombuffer(packed, np.uint64)
    for rank, item in enumerate(items):
        entries[ends[item] : ends[item + 1]] |= np.uint64(rank)
    entries.sort()
    return entries, items


def _candidates(entries: NDArray[np.uint64], count: int) -> Iterator[tuple[int, list[int]]]:
    """Each rank that shares a key with later ranks, and those ranks."""
    keys = entries.view(np.uint32)[int(np.little_endian) :: 2]
    shared = np.flatnonzero(keys[:-1] == keys[1:])
    owners = entries[shared] & _LOW_HALF
    order = np.argsort(owners, kind="stable")
    bounds = np.searchsorted(owners[order], np.arange(count + 1, dtype=np.uint64))
    for rank in np.flatnonzero(np.diff(bounds)).tolist():
        own = shared[order[bounds[rank] : bounds[rank + 1]], None]
        following = np.minimum(own + np.arange(1, MAX_NEIGHBOURS + 1), len(entries) - 1)
        yield rank, np.unique(entries[following[keys[following] == keys[own]]] & _LOW_HALF).tolist()
