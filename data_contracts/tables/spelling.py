"""Decides which cells say the same thing, and which mean that there is no value."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

# What people write for "I do not know". None of these may be taken for an animal's id.
NO_VALUE = {"", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "unidentified", "n.a", "unk"}
NO_VALUE |= {"?", "??", "???", "-", "--", "---", "\u2013", "\u2014"}
NO_VALUE |= {"#div/0!", "#ref!", "#value!", "#name?", "#num!"}


def normalize(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")


def look_alikes(ids: Iterable[str]) -> list[list[str]]:
    """Return the sets of ids that differ only in accents, punctuation, leading zeros or a final .0."""
    alike = defaultdict(set)
    for text in ids:
        decomposed = unicodedata.normalize("NFD", normalize(text))
        bare = "".join(char for char in decomposed if not unicodedata.combining(char))
        parts = re.findall(r"\d+|[^\W\d_]+", bare.removesuffix(".0"))
        alike["".join(f"<{part.lstrip('0')}>" if part.isdecimal() else part for part in parts)].add(text)
    return sorted(sorted(spellings) for spellings in alike.values() if len(spellings) > 1)
