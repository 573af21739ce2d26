"""Reads a text as one of a task's labels, however it is spelt."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping

# Letters and digits, and the signs that change a number: "-1" and "<2" are neither 1 nor 2.
_TOKEN = re.compile(r"[^\W_]+|(?<!\w)[-\u2212\u2013<>≤≥~.](?= ?\d)")
_CAMEL_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])")
# What models put around an answer: LaTeX's boxes and fonts, and tags.
WRAPPING = re.compile(r"\\(?:boxed|text|textbf|texttt|mathrm|mathbf)(?=\{)|</?(?:b|i|em|strong|code|answer|response)>")

_VALENCE: dict[str, tuple[str, ...]] = {"Positive": ("pos",), "Negative": ("neg",)}

SYNONYMS: dict[str, dict[str, tuple[str, ...]]] = {
    "soundwel_valence": _VALENCE,
    "ungulate_valence": _VALENCE,
    "catmeows_context": {
        "isolation_unfamiliar_environment": ("isolation", "unfamiliar environment"),
        "waiting_for_food": ("waiting", "food"),
    },
    "region_score": {
        "0": ("absent", "not present", "no cue", "normal"),
        "1": ("moderate", "moderately present", "equivocal"),
        "2": ("obvious", "obviously present", "marked", "severe"),
    },
    "binary_pain": {
        "0": ("no", "no pain", "not present", "absent"),
        "1": ("yes", "pain", "pain cue", "present", "pain-associated"),
    },
}


def _normalise(text: str) -> str:
    return " ".join(_TOKEN.findall(unicodedata.normalize("NFKC", WRAPPING.sub("", text)).casefold()))


class Vocabulary:
    """A vocabulary knows the ways to write each label. Only a whole answer matches, never a part of one."""

    def __init__(
        self,
        labels: Iterable[str],
        synonyms: Mapping[str, Iterable[str]] | None = None,
        meanings: Mapping[str, str] | None = None,
    ) -> None:
        self._labels = set(labels)
        named, described = defaultdict(set), defaultdict(set)
        for label in self._labels:
            for name in (label, _CAMEL_JOINT.sub(" ", label), *(synonyms or {}).get(label, ())):
                named[_normalise(name)].add(label)
                if meaning := (meanings or {}).get(label):
                    for line in (meaning, f"{name}: {meaning}", f"- {name}: {meaning}"):
                        described[_normalise(line)].add(label)
        # Labels such as "+" and "++" differ only in what normalising removes, and must be written exactly.
        self._by_spelling = {
            text: min(found) for text, found in (described | named).items() if text and len(found) == 1
        }

    def match(self, answers: Iterable[str]) -> str | None:
        """Return the label if all the answers name the same one."""
        found = {answer if answer in self._labels else self._by_spelling.get(_normalise(answer)) for answer in answers}
        return found.pop() if len(found) == 1 else None


class Numbers(Vocabulary):
    """Reads an answer as a number, or as one of the labels, which for a measurement can only be the abstention."""

    def match(self, answers: Iterable[str]) -> str | None:
        from data_contracts.tables.measured_values import read_number

        texts = list(answers)
        numbers = {read_number(WRAPPING.sub("", text).strip().strip("*`${}").removesuffix(".")) for text in texts}
        return str(numbers.pop()) if len(numbers) == 1 and None not in numbers else super().match(texts)
