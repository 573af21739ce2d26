"""Defines what a decoder of sound must provide. There is one for libsndfile and one for FFmpeg."""

from collections.abc import Iterator
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from data_contracts.media.findings import Finding

Block = NDArray[np.float32]
"""Holds samples as frames by channels, with full scale at 1."""

BLOCK_FRAMES = 2**18


class Decoder(Protocol):
    rate: int
    channels: int
    frames: int
    """Counts the frames that the file really holds, which its header may misstate."""
    deep_samples: Literal["integer", "float"] | None
    """Gives the type of the stored samples if they are lossless and have more than 16 bits."""
    can_seek: bool
    findings: set[Finding]

    def decode_from(self, start: int, count: int) -> tuple[int, Iterator[Block]]:
        """Return a frame at or before `start`, and the sound from there on. About `count` frames will be read."""

    def close(self) -> None: ...
