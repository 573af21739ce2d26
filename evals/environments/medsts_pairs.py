"""Reads the sentence pairs of MedSTS from BIOSSES, which we split ourselves, and from MedNLI."""

import math
from collections import defaultdict
from collections.abc import Iterable

from data_contracts.contract import Value
from data_contracts.errors import OpenFarmError
from data_contracts.support.files import sha256
from evals.tasks.task import Example
from evals.tasks.text_datasets import TextDataset, TextRow

LETTERS = ("A", "B", "C", "D", "E")
VALIDATION_SHARE = 0.3
_MEDNLI_SCORES = {"entailment": 3.5, "neutral": 2.0, "contradiction": 0.5}


def _invented(topic: str, column: str, values: list[str]) -> list[dict[str, str]]:
    """Make up sentence pairs for the synthetic sample. The higher a pair's value, the more words it shares."""
    rows = []
    for number in range(40):
        level = number % len(values)
        words = [f"{topic}{number}", *("raised", "serum", "marker", "levels")[:level], "was", "noted"]
        first = f"Invented {topic}{number} raised serum marker levels."
        rows.append({"sentence1": first, "sentence2": " ".join(words) + ".", column: values[level]})
    return rows


BIOSSES = TextDataset(
    "biosses",
    "tabilab/biosses",
    ("sentence1", "sentence2", "score"),
    ("train",),
    lambda _split: _invented("compound", "score", ["0", "1", "2", "3", "4"]),
)
MEDNLI = TextDataset(
    "mednli",
    "presencesw/mednli",
    ("sentence1", "sentence2", "gold_label"),
    ("train", "validation"),
    lambda split: _invented(f"{split}case", "gold_label", sorted(_MEDNLI_SCORES, key=_MEDNLI_SCORES.__getitem__)),
)


def letter_for(score: float) -> str:
    """Return the class that is nearest to a score. A score halfway between two goes to the one nearer C."""
    return LETTERS[math.floor(score + 0.5) if score < 2 else math.ceil(score - 0.5)]


def split_biosses(rows: list[TextRow]) -> dict[str, list[Example]]:
    """Split the pairs, keeping those that share a sentence together. No seed or row order changes the split."""
    group_of = _linked_sentences(rows)
    groups: dict[str, dict[str, Example]] = defaultdict(dict)
    for row in rows:
        example = _example(row, "biosses", _rating(row), group_of[_normalized(row.cells["sentence1"])])
        groups[example.group_id][example.id] = example
    splits: dict[str, list[Example]] = {"train": [], "validation": []}
    wanted = VALIDATION_SHARE * sum(map(len, groups.values()))
    for group in sorted(groups):
        splits["validation" if len(splits["validation"]) < wanted else "train"] += groups[group].values()
    return splits


def mednli_examples(rows: Iterable[TextRow]) -> list[Example]:
    examples = {}
    for row in rows:
        label = row.cells["gold_label"].lower()
        if label not in _MEDNLI_SCORES:
            raise OpenFarmError(f"{row.where} has the gold_label {label!r}, not one of {', '.join(_MEDNLI_SCORES)}.")
        example = _example(row, "mednli", _MEDNLI_SCORES[label], _normalized(row.cells["sentence1"]))
        examples[example.id] = example
    return list(examples.values())


def _rating(row: TextRow) -> float:
    text = row.cells["score"]
    try:
        # Rounded, as a 32-bit 2.2 arrives as 2.2000000477.
        score = round(float(text.replace(",", ".")), 4)
    except ValueError:
        score = math.nan
    if not 0 <= score <= 4:
        raise OpenFarmError(f"{row.where} has the score {text!r}. It must be a number from 0 to 4.")
    return score


def _example(row: TextRow, source: str, score: float, group: str) -> Example:
    first, second = row.cells["sentence1"], row.cells["sentence2"]
    info: dict[str, Value] = {"sentence1": first, "sentence2": second, "score": score, "source": source}
    id = sha256(f"{first}\n{second}\n{score}")[:16]
    return Example(id, f"{source}-{sha256(group)[:12]}", letter_for(score), info, facet=source, target_value=score)


def _linked_sentences(rows: Iterable[TextRow]) -> dict[str, str]:
    """Map each sentence to the alphabetically first of all that a chain of pairs links it to."""
    from scipy.cluster.hierarchy import DisjointSet  # Listing the arguments should not load SciPy.

    pairs = [(_normalized(row.cells["sentence1"]), _normalized(row.cells["sentence2"])) for row in rows]
    linked = DisjointSet(sentence for pair in pairs for sentence in pair)
    for pair in pairs:
        linked.merge(*pair)
    return {sentence: min(sentences) for sentences in linked.subsets() for sentence in sentences}


def _normalized(sentence: str) -> str:
    return " ".join(sentence.casefold().split()).rstrip(".")
