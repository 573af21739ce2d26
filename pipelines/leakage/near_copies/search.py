"""Indexes signatures to propose pairs, so that no item is compared with all the others."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterator, Set
from functools import lru_cache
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


class Search:
    """Holds the pairs that the index proposes among `count` signatures, and compares each in full only on demand.

    Only the marks stay in memory, so `load` is called more than once for an item.
    """

    def __init__(self, medium: Literal["audio", "image"], count: int, load: Callable[[int], bytes]) -> None:
        self._similarity_of = sound_similarity if medium == "audio" else picture_similarity
        self._signature = lru_cache(maxsize=2)(lambda item: Signature.from_bytes(load(item)))
        # Ranked by content, so that the order of the input decides nothing.
        items = sorted(range(count), key=lambda item: sha256(self._signature(item).marks.tobytes()))
        self._proposed = [(items[i], items[j]) for i, j in _candidates(map(self._signature, items))]
        self._compared: dict[tuple[int, int], float | None] = {}

    @property
    def pairs(self) -> dict[tuple[int, int], float]:
        """Return the similarity of each pair `(i, j)` of near copies found so far, with `i < j` and in order."""
        return dict(sorted(((min(pair), max(pair)), found) for pair, found in self._compared.items() if found))

    def compare_all(self) -> None:
        for pair in self._proposed:
            self._is_near(pair)

    def partners(self, seekers: Set[int], targets: Set[int]) -> dict[int, int]:
        """Return one near copy among the targets for each seeker that has any."""
        found: dict[int, int] = {}
        for pair in self._proposed:
            for seeker, target in (pair, pair[::-1]):
                if seeker in seekers and target in targets and seeker not in found and self._is_near(pair):
                    found[seeker] = target
        return found

    def link(self, items: Set[int]) -> None:
        """Compare only enough pairs among these items to connect all that a chain of near copies connects."""
        from scipy.cluster.hierarchy import DisjointSet  # slow to import, and the media workers load this module

        linked = DisjointSet(items)
        for one, other in self.pairs:
            if one in items and other in items:
                linked.merge(one, other)
        for pair in self._proposed:
            one, other = pair
            if one in items and other in items and not linked.connected(one, other) and self._is_near(pair):
                linked.merge(one, other)

    def _is_near(self, pair: tuple[int, int]) -> bool:
        if pair not in self._compared:
            similarity = self._similarity_of(*map(self._signature, pair))
            # Rounded, so that the last bits of another machine's arithmetic do not change a release.
            self._compared[pair] = similarity and round(float(similarity), 2)
        return bool(self._compared[pair])


def find_pairs(
    medium: Literal["audio", "image"], count: int, load: Callable[[int], bytes]
) -> dict[tuple[int, int], float]:
    """Return every pair of near copies among `count` signatures, as `Search.pairs` does."""
    search = Search(medium, count, load)
    search.compare_all()
    return search.pairs


def _candidates(signatures: Iterator[Signature]) -> list[tuple[int, int]]:
    """Return the sorted pairs of positions whose signatures have enough marks in common."""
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
            pairs, totals = np.unique((earlier * len(ends) + later)[earlier != later], return_counts=True)
            points.update(dict(zip(pairs.tolist(), totals.tolist(), strict=True)))
    return sorted(divmod(pair, len(ends)) for pair, total in points.items() if total >= _MIN_EVIDENCE)
