"""Reading answers and verdicts. What is not stated plainly is not guessed: each reader returns None for it.

Replies can be long and hostile, so everything here takes time in proportion to their length.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

GRADES = {"A": "CORRECT", "B": "INCORRECT", "C": "NOT_ATTEMPTED"}

# Letters and digits, and the signs that change a number: "-1" and "<2" are neither 1 nor 2.
_TOKEN = re.compile(r"[^\W_]+|(?<!\w)[-\u2212\u2013<>≤≥~.](?= ?\d)")
_CAMEL_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])")
_SCORE = re.compile(r"([0-9]{1,2}(?:\.[0-9]{1,6})?)(?: ?/ ?10| out of 10)?")
_BOX = "\\boxed{"
_BOXED_LETTER = re.compile(r"\s*(?:([A-Za-z])|\\(?:text|textbf|mathrm|mathbf)\{([A-Za-z])\})\s*\}")


def split_thinking(text: str) -> tuple[str, str]:
    """The reasoning, and what follows it. A chat template may have supplied the opening tag."""
    before, _, after = text.rpartition("</think>")
    final, _, _never_closed = after.partition("<think>")
    return before.replace("<think>", "").replace("</think>", "").strip(), final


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
    return " ".join(_TOKEN.findall(unicodedata.normalize("NFKC", text).casefold()))


class Vocabulary:
    """The ways to write each label. Only a whole answer matches, never a part of one."""

    def __init__(self, labels: Iterable[str], synonyms: Mapping[str, Iterable[str]] | None = None) -> None:
        self._labels = set(labels)
        meanings = defaultdict(set)
        for label in self._labels:
            for spelling in (label, _CAMEL_JOINT.sub(" ", label), *(synonyms or {}).get(label, ())):
                meanings[normalise(spelling)].add(label)
        # Labels such as "+" and "++" differ only in what normalising removes, and must be written exactly.
        self._by_spelling = {text: found.pop() for text, found in meanings.items() if text and len(found) == 1}

    def match(self, answers: Iterable[str]) -> str | None:
        """The label, if all the answers name the same one."""
        found = {answer if answer in self._labels else self._by_spelling.get(normalise(answer)) for answer in answers}
        return found.pop() if len(found) == 1 else None


def read_boxes(text: str) -> list[str | None]:
    """The letter in each `\\boxed{}` after the reasoning, in upper case; None for a box that holds anything else."""
    matches = [_BOXED_LETTER.match(piece) for piece in split_thinking(text)[1].split(_BOX)[1:]]
    return [(match[1] or match[2]).upper() if match else None for match in matches]


def read_score(verdict: str) -> float | None:
    """A judge's single `<score>` from 0 to 10, as a share of 10."""
    rest = split_thinking(verdict)[1]
    # A judge may quote a score that the graded text claimed for itself.
    for tag in ("explanation", "assessment"):
        rest = take_elements(rest, tag)[1]
    scores = take_elements(rest, "score")[0]
    match = _SCORE.fullmatch(scores[0]) if len(scores) == 1 else None
    return float(match[1]) / 10 if match and float(match[1]) <= 10 else None


def read_grade(verdict: str) -> str | None:
    """The grade, if the whole verdict is its letter or its name. Markdown emphasis and a full stop are let pass."""
    word = split_thinking(verdict)[1].strip().strip("*`").removesuffix(".").strip("*`").upper()
    return word if word in GRADES.values() else GRADES.get(word)
