"""Tells sounds and pictures from other files by their suffixes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from data_contracts.contract import Medium
from data_contracts.errors import list_some

_VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".3gp", ".mts", ".mpg", ".wmv")
# People convert these for their other programs, and keep the original beside the copy.
_OFTEN_CONVERTED = (".m4a", ".aac", ".oga", ".wma", ".amr", ".caf", ".w64", ".au", ".aifc", ".wv", *_VIDEO_SUFFIXES)
MEDIA_SUFFIXES: dict[str, Medium] = {
    **dict.fromkeys((".wav", ".mp3", ".flac", ".ogg", ".opus", ".aif", ".aiff", *_OFTEN_CONVERTED), "audio"),
    **dict.fromkeys((".jpg", ".jpeg", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp"), "image"),
}


def medium_of(path: str) -> Medium | None:
    return MEDIA_SUFFIXES.get(_suffix(path))


def without_originals(paths: Sequence[str]) -> list[str]:
    """Leave out a video or a phone's recording if a file of the same name in another format lies beside it."""
    stems = {path.rpartition(".")[0] for path in paths if _suffix(path) not in _OFTEN_CONVERTED}
    return [path for path in paths if not (_suffix(path) in _OFTEN_CONVERTED and path.rpartition(".")[0] in stems)]


def items_among(paths: Iterable[str]) -> list[str]:
    """Return the sounds and pictures that would each be a row. Leave out videos if most files are pictures."""
    media = without_originals([path for path in paths if medium_of(path)])
    if 2 * sum(medium_of(path) == "image" for path in media) > len(media):
        return [path for path in media if _suffix(path) not in _VIDEO_SUFFIXES]
    return media


def name_by_suffix(paths: Iterable[str]) -> str:
    """List files for a message. If there are many, name one for each suffix and count the rest."""
    paths = sorted(paths)
    counts = Counter(map(_suffix, paths))
    first = {_suffix(path): path for path in reversed(paths)}
    if len(paths) <= 8:
        return ", ".join(paths)
    return list_some(
        (
            first[suffix] + (f" and {count - 1:,} more {suffix or 'with no suffix'}" if count > 1 else "")
            for suffix, count in counts.most_common()
        ),
        limit=12,
    )


def _suffix(path: str) -> str:
    return PurePosixPath(path).suffix.lower()
