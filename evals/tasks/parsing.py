"""Reading answers and verdicts. What is not stated plainly is not guessed: each reader returns None for it.

Replies can be long and hostile, so everything here takes time in proportion to their length.
"""

import re
import string
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from evals.tasks.thinking import split_thinking

GRADES = {"A": "CORRECT", "B": "INCORRECT", "C": "NOT_ATTEMPTED"}

# Letters and digits, and the signs that change a number: "-1" and "<2" are neither 1 nor 2.
_TOKEN = re.compile(r"[^\W_]+|(?<!\w)[-\u2212\u2013<>≤≥~.](?= ?\d)")
_CAMEL_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])")
_SCORE = re.compile(r"([0-9]{1,2}(?:\.[0-9]{1,6})?)(?: ?/ ?10| out of 10)?")
# What models put around an answer: LaTeX's boxes and fonts, and tags.
_WRAPPING = re.compile(r"\\(?:boxed|text|textbf|texttt|mathrm|mathbf)(?=\{)|</?(?:b|i|em|strong|code|answer|response)>")
_BOX = "\\boxed{"
_AROUND = "*_`${}\"' \t\r\n"
_BOXED = re.compile(r"((?:[^{}]|\{[^{}]{0,200}\}){0,200})\}")


def take_elements(text: str, tag: str) -> tuple[list[str], str]:
    """The trimmed content of each `<tag>` element, and the text with each replaced by an empty `<tag/>`."""
    outside, *pieces = text.split(f"<{tag}>")
    contents, rest = [], [outside]
    for piece in pieces:
        content, closed, after = piece.partition(f"</{tag}>")
        if closed:
            contents.append(content.strip())
        rest.append(f"<{tag}/>{after}" if closed else piece)
    return contents, "".join(rest)


@dataclass(frozen=True)
class TaggedReply:
    answers: list[str]
    """Without the drafts inside the reasoning or the explanation."""
    explanation: str
    explained_first: bool

    def is_well_formed(self, *, needs_explanation: bool) -> bool:
        return len(self.answers) == 1 and bool(self.answers[0]) and (self.explained_first or not needs_explanation)


def read_tagged(text: str) -> TaggedReply:
    explanations, rest = take_elements(split_thinking(text)[1], "explanation")
    answers, outline = take_elements(rest, "answer")
    explanation = "\n".join(explanations).strip()
    in_order = 0 <= outline.find("<explanation/>") < outline.find("<answer/>")
    return TaggedReply(answers, explanation, len(explanations) == 1 and bool(explanation) and in_order)


def normalise(text: str) -> str:
    return " ".join(_TOKEN.findall(unicodedata.normalize("NFKC", _WRAPPING.sub("", text)).casefold()))


class Vocabulary:
    """The ways to write each label. Only a whole answer matches, never a part of one."""

    def __init__(
        self,
        labels: Iterable[str],
        synonyms: Mapping[str, Iterable[str]] | None = None,
        meanings: Mapping[str, str] | None = None,
    ) -> None:
        """`meanings` are the words that the prompt puts after each label."""
        self._labels = set(labels)
        named, described = defaultdict(set), defaultdict(set)
        for label in self._labels:
            for name in (label, _CAMEL_JOINT.sub(" ", label), *(synonyms or {}).get(label, ())):
                named[normalise(name)].add(label)
                if meaning := (meanings or {}).get(label):
                    for line in (meaning, f"{name}: {meaning}", f"- {name}: {meaning}"):
                        described[normalise(line)].add(label)
        # Labels such as "+" and "++" differ only in what normalising removes, and must be written exactly.
        self._by_spelling = {
            text: min(found) for text, found in (described | named).items() if text and len(found) == 1
        }

    def match(self, answers: Iterable[str]) -> str | None:
        """The label, if all the answers name the same one."""
        found = {answer if answer in self._labels else self._by_spelling.get(normalise(answer)) for answer in answers}
        return found.pop() if len(found) == 1 else None


_ANY_LETTER = Vocabulary(string.ascii_uppercase)


def read_boxes(text: str, vocabulary: Vocabulary = _ANY_LETTER) -> list[str | None]:
    """The letter in each `\\boxed{}` after the reasoning, in upper case; None for a box that holds anything else."""
    matches = [_BOXED.match(piece) for piece in split_thinking(text)[1].split(_BOX)[1:]]
    return [vocabulary.match([match[1]]) if match else None for match in matches]


def _unwrapped(text: str) -> str:
    return _WRAPPING.sub("", text).strip(_AROUND)


def read_score(verdict: str) -> float | None:
    """A judge's single `<score>` from 0 to 10, as a share of 10."""
    rest = split_thinking(verdict)[1]
    # A judge may quote a score that the graded text claimed for itself.
    for tag in ("explanation", "assessment"):
        rest = take_elements(rest, tag)[1]
    scores = take_elements(rest, "score")[0]
    match = _SCORE.fullmatch(_unwrapped(scores[0])) if len(scores) == 1 else None
    return float(match[1]) / 10 if match and float(match[1]) <= 10 else None


def read_grade(verdict: str) -> str | None:
    """The grade, if the whole verdict is its letter or its name. Marks around it and a full stop are let pass."""
    word = _unwrapped(_unwrapped(split_thinking(verdict)[1]).removesuffix(".")).upper()
    return word if word in GRADES.values() else GRADES.get(word)
