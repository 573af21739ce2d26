"""Reads answers and verdicts. Nothing is guessed: a reader returns None for what is not stated plainly.

Replies can be long and hostile, so everything here takes time in proportion to their length.
"""

import re
from dataclasses import dataclass

from evals.chat.thinking import split_thinking
from evals.tasks.label_kinds import GRADES
from evals.tasks.vocabulary import WRAPPING, Vocabulary

_GRADE_OF_LETTER = dict(zip("ABC", GRADES, strict=True))
_SCORE = re.compile(r"([0-9]{1,2}(?:\.[0-9]{1,6})?)(?: ?/ ?10| out of 10)?")
_BOX = "\\boxed{"
_AROUND = "*_`${}\"' \t\r\n"
_BOXED = re.compile(r"((?:[^{}]|\{[^{}]{0,200}\}){0,200})\}")


def take_elements(text: str, tag: str) -> tuple[list[str], str]:
    """Return the content of each `<tag>` element, and the text with each element replaced by `<tag/>`."""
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
    """Draft answers inside the reasoning or the explanation are left out."""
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


def read_boxes(text: str, vocabulary: Vocabulary) -> list[str | None]:
    """Return the letter in each LaTeX box after the reasoning, or None for a box that holds anything else."""
    matches = [_BOXED.match(piece) for piece in split_thinking(text)[1].split(_BOX)[1:]]
    return [vocabulary.match([match[1]]) if match else None for match in matches]


def _unwrapped(text: str) -> str:
    return WRAPPING.sub("", text).strip(_AROUND)


def read_score(verdict: str) -> float | None:
    """Return a judge's one `<score>`, from 0 to 10, divided by 10."""
    rest = split_thinking(verdict)[1]
    # A judge may quote a score that the graded text claimed for itself.
    for tag in ("explanation", "assessment"):
        rest = take_elements(rest, tag)[1]
    scores = take_elements(rest, "score")[0]
    match = _SCORE.fullmatch(_unwrapped(scores[0])) if len(scores) == 1 else None
    return float(match[1]) / 10 if match and float(match[1]) <= 10 else None


def read_grade(verdict: str) -> str | None:
    """Return the grade if the whole verdict is its letter or its name, apart from markup and a full stop."""
    word = _unwrapped(_unwrapped(split_thinking(verdict)[1]).removesuffix(".")).upper()
    return word if word in GRADES else _GRADE_OF_LETTER.get(word)
