"""The index that proposes pairs, so that no item is compared with all the others."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from data_contracts.support.files import sha256
from pipelines.leakage.near_copies.audio import sound_similarity
from pipelines.leakage.near_copies.images import picture_similarity
from pipelines.leakage.near_copies.signature import Signature, evidence

# Among the marks that share one key, each meets this many on either side. Without a bound, one common key would
# make the search quadratic.
MAX_NEIGHBOURS = 500
_MIN_EVIDENCE = 2
_MARKS_AT_ONCE = 1 << 16


def find_pairs(
    medium: Literal["audio", "image"], count: int, load: Callable[[int], bytes]
) -> dict[tuple[int, int], float]:
    """The near copies among `count` signatures: the similarity of each pair `(i, j)` with `i < j`, in order.

    Only the marks stay in memory, so `load` is called more than once for an item.
    """
    similarity_of = sound_similarity if medium == "audio" else picture_similarity
    # Ranked by content, so that the order of the input decides nothing.
    items = sorted(range(count), key=lambda item: sha256(Signature.from_bytes(load(item)).marks.tobytes()))
    candidates = _candidates(Signature.from_bytes(load(item)) for item in items)
    pairs = {}
    for rank, partners in groupby(candidates, key=lambda pair: pair[0]):
        item = items[rank]
        signature = Signature.from_bytes(load(item))
        for other in (items[partner] for _, partner in partners):
            if similarity := similarity_of(signature, Signature.from_bytes(load(other))):
                # Rounded, so that the last bits of another machine's arithmetic do not change a release.
                pairs[min(item, other), max(item, other)] = round(float(similarity), 2)
    return dict(sorted(pairs.items()))


def _candidates(signatures: Iterator[Signature]) -> list[tuple[int, int]]:
    """The sorted pairs of positions whose signatures have enough marks in common."""
    # An entry has a key in its high half and the mark's number in its low half, so one sort in place makes the index.
    packed_entries, packed_checks, item_ends = array("Q"), array("Q"), []
    for signature in signatures:
        serial = np.arange(len(signature.marks), dtype=np.uint64) + len(packed_entries)
        packed_entries.frombytes((signature.marks["key"].astype(np.uint64) << 32 | serial).tobytes())
        packed_checks.frombytes(signature.marks["check"].astype(np.uint64).tobytes())
        item_ends.append(len(packed_entries))
    entries, checks = np.frombuffer(packed_entries, np.uint64), np.frombuffer(packed_checks, np.uint64)
    entries.sort()
    ends = np.array(item_ends, np.uint64)

    points: Counter[int] = Counter()
    for start in range(0, len(entries), _MARKS_AT_ONCE):
        block = entries[start : start + _MARKS_AT_ONCE + MAX_NEIGHBOURS]
        keys, numbers = block >> 32, block & 0xFFFF_FFFF
        at: NDArray[np.intp] = np.arange(min(_MARKS_AT_ONCE, len(block)))
        for distance in range(1, MAX_NEIGHBOURS + 1):
            at = at[at + distance < len(block)]
            at = at[keys[at] == keys[at + distance]]
            if not len(at):
                break
            both = numbers[np.stack([at, at + distance])]
            earlier, later = np.searchsorted(ends, np.repeat(both, evidence(*checks[both]), axis=1), side="right")
            points.update((earlier * len(ends) + later)[earlier != later].tolist())
    return sorted(divmod(pair, len(ends)) for pair, total in points.items() if total >= _MIN_EVIDENCE)
