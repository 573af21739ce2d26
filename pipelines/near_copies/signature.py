"""A signature as bytes: keys for the index, and the content that a pair is confirmed on."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Signature:
    keys: NDArray[np.uint32]
    """Two copies very likely share one of these, and two other items very likely none."""
    places: NDArray[np.uint32]
    """Where in the content each key was taken."""
    content: NDArray[np.int16]

    def to_bytes(self) -> bytes:
        head = np.concatenate([[len(self.keys)], self.keys, self.places])
        return head.astype("<u4").tobytes() + self.content.astype("<i2").tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        count = int.from_bytes(data[:4], "little")
        keys, places = np.frombuffer(data, "<u4", 2 * count, offset=4).reshape(2, count)
        return cls(keys, places, np.frombuffer(data, "<i2", offset=4 + 8 * count))
