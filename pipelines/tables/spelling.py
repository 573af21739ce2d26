"""Which cells say the same thing, and which say nothing."""

import unicodedata

# What people write for "I do not know". None of these may become an animal of its own.
NO_VALUE = {"", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "unidentified", "?", "-", "--"}
NO_VALUE |= {"#div/0!", "#ref!", "#value!", "#name?", "#num!"}


def fold(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")
