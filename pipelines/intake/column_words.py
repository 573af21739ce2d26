"""Tells from the name of a column or folder what it holds. `init` and `audit` both guess by these words."""

import re
from collections.abc import Iterable, Sequence

ID_WORDS = {"id", "idx", "uid", "uuid", "index", "name", "number", "no", "nr", "code", "key", "unique"}
# Each of these is in order of preference.
ANIMAL_WORDS = (
    *("animal", "individual", "subject", "caller", "speaker", "participant", "patient", "client", "user"),
    *("tag", "eartag", "chip", "bird", "calf", "cat", "cow", "dog", "goat", "hen", "horse", "lamb", "mouse"),
    *("pig", "piglet", "rat", "sheep"),
)
PLACE_WORDS = ("owner", "household", "farm", "litter", "herd", "flock", "pen", "cage", "site", "group")
SITE_WORDS = ("site", "institute", "institution", "lab", "laboratory", "team", "station", "facility", "clinic")
INDICATOR_WORDS = ("cortisol", "cort", "corticosterone", "heart", "hr", "hrv", "temperature")
LABEL_WORDS = (
    *("label", "labels", "target", "class", "valence", "pain", "context", "emotion", "sentiment", "score"),
    *("state", "condition", "category", "annotation", "y"),
)
FILE_WORDS = ("file", "filename", "path", "filepath", "clip", "recording", "audio", "image", "photo", "wav")
START_WORDS = ("start", "begin", "onset")
END_WORDS = ("end", "stop", "offset")
SPLIT_WORDS = ("split", "partition", "subset", "fold", "folds", "kfold", "cv", "set")
# A model may learn from each side before it is scored on the next.
SIDE_WORDS = {
    "train": {"train", "training"},
    "validation": {"validation", "valid", "val", "dev"},
    "test": {"test", "testing", "eval", "evaluation", "heldout", "holdout"},
}


def words_of(name: str) -> list[str]:
    """Split a name such as goatID or goat_id into lower-case words."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def named_by(columns: Iterable[str], words: Sequence[str]) -> list[str]:
    """Return the columns whose name holds one of the words, in the order of the words."""
    split = {column: words_of(column) for column in columns}
    return list(dict.fromkeys(column for word in words for column, name_words in split.items() if word in name_words))


def names_an_animal(column: str) -> bool:
    return _unit_of(column) in ANIMAL_WORDS


def names_a_group(column: str) -> bool:
    """Return whether a column is named like an animal, or like something that animals share, such as a farm."""
    return _unit_of(column) in (*ANIMAL_WORDS, *PLACE_WORDS)


def names_a_site(column: str) -> bool:
    return _unit_of(column) in SITE_WORDS


def names_a_recording(column: str) -> bool:
    """Return whether a name is like recording, video_id or source_file, and not like recording_date or source."""
    words = set(words_of(column))
    rest = words - ID_WORDS - {"file", "filename", "path", "filepath", "wav", "audio"}
    if others := rest - {"source", "original", "parent"}:
        return others in ({"recording"}, {"video"})
    return bool(rest) and not words.isdisjoint(FILE_WORDS)


def names_a_split(column: str) -> bool:
    return bool(named_by([column], SPLIT_WORDS))


def side_named_by(name: str) -> str | None:
    """Return train, validation or test if the name of a split, file or folder says which of them it is."""
    sides = [side for side, words in SIDE_WORDS.items() if words.intersection(words_of(name))]
    return sides[0] if len(sides) == 1 else None


def names_an_id(column: str) -> bool:
    words = words_of(column)
    return (
        not words or words[-1] in {*ID_WORDS, "path", "file", "filename", "split"} or words[0] in ("unnamed", "index")
    )


def _unit_of(column: str) -> str | None:
    """Return what a column identifies: `goat` for goat, goat_id or focal_goat_id, but None for goat_age."""
    words = words_of(column)
    rest = [word for word in words if word not in ID_WORDS and word != "ear"]
    return rest[-1] if len(rest) == 1 or (rest and words[-1] in ID_WORDS) else None
