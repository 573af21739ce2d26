"""Turns the names of a dataset's columns into nouns for sentences, such as `cat_id` into "cat" and "cats"."""

import re


def as_noun(name: str) -> str:
    """Return a name in words, such as "pig or pig group" for `pig_id_unique or pig_group_unique`."""
    return re.sub(r"(?<!\bor)( id| unique)+(?= or |$)", "", name.lower().replace("_", " "))


def plural(noun: str, count: int = 2) -> str:
    """Return the noun as it follows `count`, such as "pigs, litters or pairs" or "days of an arm"."""
    if count == 1:
        return noun
    head, of, rest = noun.partition(" of ")
    return re.sub(r"\w+(?=,| or |$)", lambda word: _plural_word(word[0]), head) + of + rest


def _plural_word(word: str) -> str:
    if word in ("species", "sheep", "cattle", "fish"):
        return word
    return re.sub(r"(?<=[^aeiou])y$", "ie", word) + ("es" if word.endswith(("s", "x", "z", "ch", "sh")) else "s")
