"""Finds near copies: the same sound or picture after a change of gain, rate, codec, trim or size.

Each item gets a signature. An index over the signatures' keys proposes pairs, and each pair is then compared in full.
"""

from pipelines.leakage.near_copies.audio import audio_signature
from pipelines.leakage.near_copies.images import image_signature
from pipelines.leakage.near_copies.search import Search, find_pairs

__all__ = ["Search", "audio_signature", "find_pairs", "image_signature"]
