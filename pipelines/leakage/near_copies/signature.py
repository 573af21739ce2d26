"""Defines a signature, which holds marks for the index and the content on which a pair is confirmed."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Two copies very likely share a `key`. So do some other items, but their `check` bits then agree only by chance.
# `place` is where in the content the mark was taken.
MARK = np.dtype([("key", "<u4"), ("check", "<u8"), ("place", "<u4")])


@dataclass(frozen=True)
class Signature:
    marks: NDArray[np.void]
    content: NDArray[np.int16]

    def to_bytes(self) -> bytes:
        return len(self.marks).to_bytes(4, "little") + self.marks.tobytes() + self.content.astype("<i2").tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        marks = np.frombuffer(data, MARK, int.from_bytes(data[:4], "little"), offset=4)
        return cls(marks, np.frombuffer(data, "<i2", offset=4 + marks.nbytes))


def make_marks(digits: NDArray[np.intp], base: int, bits: NDArray[np.bool_], places: ArrayLike = 0) -> NDArray[np.void]:
    """Build marks from the digits of their keys and their 64 check bits, both along the last axis.

    The axis before it counts the kinds of key, which never match each other.
    """
    marks = np.zeros(digits.shape[:-1], MARK)
    keys = np.arange(digits.shape[-2])
    for digit in np.moveaxis(digits, -1, 0):
        keys = keys * base + digit
    marks["key"], marks["place"] = keys, places
    marks["check"] = np.ascontiguousarray(np.packbits(bits, axis=-1)).view("<u8")[..., 0]
    return marks.ravel()


def evidence(first: NDArray[np.uint64], second: NDArray[np.uint64]) -> NDArray[np.intp]:
    """Score pairs of marks that share a key: 2 if their check bits nearly agree, 1 if roughly, and else 0."""
    differing = np.bitwise_count(first ^ second)
    points: NDArray[np.intp] = (differing <= 10).astype(np.intp) + (differing <= 18)
    return points
