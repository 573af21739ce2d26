"""Defines the kinds of label. Each says how to read a column's cells, and what the split is stratified on."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import accumulate, combinations, pairwise
from typing import Protocol

from data_contracts.contract import TaskSpec, Value
from data_contracts.errors import OpenFarmError, list_some
from data_contracts.tables.spelling import NO_VALUE, normalize
from pipelines.intake.cell_values import number_in, unify_spellings
from pipelines.intake.config import Columns, same_column

MAX_CLASSES = 100
_MAX_BANDS = 3
# Three bands are taken if balancing them keeps this share of the rows. It leaves room for an uneven split.
_ENOUGH_KEPT = 0.6
# A scale such as body condition, from 1 to 5 in quarters, has decimals but is no measurement.
_FINEST_STEP = Decimal("0.25")
_MOST_STEPS = 21


@dataclass(frozen=True)
class LabelColumn:
    """Holds a label as it was read: its value in each row, and its classes in their order."""

    column: str
    values: list[str | None] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)
    meanings: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


class LabelKind(Protocol):
    def read(self, cells: Sequence[str], meanings: Mapping[str, str], where: str) -> LabelColumn:
        """Read the cells, with the `meanings` that the TOML file gives. `where` names the table in messages."""

    def declare(self, task: TaskSpec) -> TaskSpec:
        """Return the task with the fields set that tell a release's readers its kind."""

    def bands(self, label: LabelColumn, groups: Iterable[Sequence[Value]]) -> dict[str, str]:
        """Return the band that each value is stratified in, or nothing to stratify on the values themselves.

        `groups` has the values of each row's group columns, with the animal first.
        """


def label_kind(named: Columns, column: str) -> LabelKind:
    if any(same_column(column, name) for name in named.ordinal or ()):
        return OrderedScores(column)
    return Classes(column, may_be_scores=named.ordinal is None)


@dataclass(frozen=True)
class Classes:
    """Reads a label whose values have no order, such as calm and upset. The split is stratified on each class."""

    column: str
    may_be_scores: bool
    """Is true if the user has not said which labels are ordered, so that numbers deserve a warning."""

    def read(self, cells: Sequence[str], meanings: Mapping[str, str], where: str) -> LabelColumn:
        cells, warnings = _unify(self.column, cells, meanings, keep_codes=True)
        numbers = _numbers_in_order(self.column, cells, where)
        if self.may_be_scores and len(numbers) > _MAX_BANDS:
            warnings.append(
                f"The {len(numbers)} numbers in {self.column} count as classes with no order. If they are scores, put "
                f'ordinal = ["{self.column}"] under [columns]. If not, put ordinal = [].'
            )
        return _with_classes(self.column, cells, numbers or sorted(set(cells) - {""}), meanings, warnings, where)

    def declare(self, task: TaskSpec) -> TaskSpec:
        return task

    def bands(self, label: LabelColumn, groups: Iterable[Sequence[Value]]) -> dict[str, str]:
        return {}


@dataclass(frozen=True)
class OrderedScores:
    """Reads a label whose values have an order, such as pain from 0 to 10. The split is stratified on bands of them."""

    column: str

    def read(self, cells: Sequence[str], meanings: Mapping[str, str], where: str) -> LabelColumn:
        listed = list(dict.fromkeys(map(class_key, meanings)))
        no_score = NO_VALUE - {"none", *listed}  # "None" may be a pain score, but "NA" has no place in an order.
        cells = ["" if normalize(cell) in no_score else cell for cell in cells]
        cells, warnings = _unify(self.column, cells, meanings, keep_codes=False)
        scores = _numbers_in_order(self.column, cells, where) or self._in_listed_order(cells, listed, where)
        return _with_classes(self.column, cells, scores, meanings, warnings, where)

    def declare(self, task: TaskSpec) -> TaskSpec:
        return task.model_copy(update={"ordinal": True})

    def bands(self, label: LabelColumn, groups: Iterable[Sequence[Value]]) -> dict[str, str]:
        rows = zip(label.values, groups, strict=True)
        return bands_of(label.classes, ((score, units) for score, units in rows if score and units[0]))

    def _in_listed_order(self, cells: Sequence[str], listed: list[Decimal | str], where: str) -> list[str]:
        scores = sorted(set(cells) - {""})
        if unlisted := [score for score in scores if class_key(score) not in listed]:
            words = [score for score in unlisted if number_in(score) is None] or unlisted
            raise OpenFarmError(
                f"{self.column} in {where} is ordinal, but the place of {list_some(map(repr, words))} in its order is "
                "not known. List all its values under [labels], lowest first, or put what is no score in missing."
            )
        return sorted(scores, key=lambda score: listed.index(class_key(score)))


def class_key(text: str) -> Decimal | str:
    """Return a key that all spellings of a class share, such as 1 and 1.0, or Calm and calm."""
    number = number_in(text)
    return normalize(text) if number is None else number


def bands_of(classes: Sequence[str], rows: Iterable[tuple[str, Sequence[object]]]) -> dict[str, str]:
    """Join neighbouring scores into two or three even bands, and return each score's band.

    `rows` has each row's score and groups. The result is empty if every score is a band by itself.
    """
    counts: Counter[str] = Counter()
    seen: dict[str, dict[int, set[object]]] = defaultdict(lambda: defaultdict(set))
    for score, groups in rows:
        counts[score] += 1
        for column, group in enumerate(groups):
            if group is not None and len(seen[score][column]) < 2:
                seen[score][column].add(group)
    before = [0, *accumulate(counts[score] for score in classes)]

    def can_be_split(start: int, end: int) -> bool:
        columns = {column for score in classes[start:end] for column in seen[score]}
        return all(len(set().union(*(seen[score][at] for score in classes[start:end]))) > 1 for at in columns)

    def preference(edges: Sequence[int]) -> tuple[bool, int]:
        sizes = [before[end] - before[start] for start, end in pairwise(edges)]
        kept_when_balanced = len(sizes) * min(sizes)
        return len(sizes) == _MAX_BANDS and kept_when_balanced >= _ENOUGH_KEPT * before[-1], kept_when_balanced

    options = [
        (0, *cuts, len(classes))
        for count in range(1, _MAX_BANDS)
        for cuts in combinations(range(1, len(classes)), count)
    ]
    options.sort(key=preference)
    splittable = (edges for edges in reversed(options) if all(can_be_split(*band) for band in pairwise(edges)))
    edges = next(splittable, options[-1])
    if len(edges) > len(classes):
        return {}
    bands = [classes[start:end] for start, end in pairwise(edges)]
    return {score: " to ".join(dict.fromkeys([band[0], band[-1]])) for band in bands for score in band}


def _unify(
    column: str, cells: Sequence[str], meanings: Iterable[str], *, keep_codes: bool
) -> tuple[list[str], list[str]]:
    """Spell each class one way, and return the cells and warnings. With `keep_codes`, 01 stays if there is no 1."""
    spellings = defaultdict(list)
    for cell in sorted(set(cells)):
        if (number := number_in(cell)) is not None:
            spellings[number].append(cell)
    plain, merged = {}, []
    for number, texts in spellings.items():
        if len(texts) > 1:
            merged.append(" = ".join(texts))
        if len(texts) > 1 or not (keep_codes and texts[0].isdecimal()):
            plain |= dict.fromkeys(texts, f"{number.normalize():f}")
    words = [name for name in meanings if number_in(name) is None]
    cells, warnings = unify_spellings(column, [plain.get(cell, cell) for cell in cells], preferred=words)
    if merged:
        warnings.append(f"In {column}, these are the same number, and count as one: {list_some(merged)}.")
    return cells, warnings


def _numbers_in_order(column: str, cells: Sequence[str], where: str) -> list[str]:
    """Return the distinct cells from lowest to highest if all are numbers, and otherwise nothing."""
    texts = sorted(set(cells) - {""})
    numbers = {text: number for text in texts if (number := number_in(text)) is not None}
    if len(numbers) < len(texts):
        return []
    _refuse_measurement(column, [numbers[cell] for cell in cells if cell], where)
    return sorted(numbers, key=numbers.__getitem__)


def _with_classes(
    column: str, cells: Sequence[str], classes: list[str], meanings: Mapping[str, str], warnings: list[str], where: str
) -> LabelColumn:
    """Check the number of classes, give each its meaning, and return the label."""
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise OpenFarmError(
            f"{column} in {where} has {len(classes):,} different value(s) ({list_some(classes)}), "
            f"and a label needs 2 to {MAX_CLASSES}. Check that this is the label column."
        )
    listed = {class_key(name): text for name, text in meanings.items()}
    for name in classes:
        if normalize(name) in NO_VALUE and class_key(name) not in listed:
            warnings.append(f"The label {name!r} counts as a class. If it means no label, set missing = [{name!r}].")
    spelt = {class_key(name): name for name in classes}
    explained = {spelt[key]: text for key, text in listed.items() if key in spelt and text}
    return LabelColumn(column, [cell or None for cell in cells], classes, explained, warnings)


def _refuse_measurement(column: str, numbers: Sequence[Decimal], where: str) -> None:
    distinct = set(numbers)
    has_decimals = any(number % 1 for number in distinct)
    is_scale = len(distinct) <= _MOST_STEPS and not any(number % _FINEST_STEP for number in distinct)
    if len(distinct) > MAX_CLASSES or (has_decimals and not is_scale and len(distinct) > min(10, len(numbers) / 2)):
        low, high = (f"{sorted(numbers)[len(numbers) * third // 3].normalize():f}" for third in (1, 2))
        raise OpenFarmError(
            f"{column} in {where} is a measurement, with {len(distinct):,} different values, and a label needs 2 to "
            f"{MAX_CLASSES} classes that repeat. Cut it into bands in a new column: for equal thirds, 1 below {low}, "
            f"2 below {high}, and 3 from there, which a spreadsheet makes of A2 with =1+(A2>={low})+(A2>={high}). "
            "Name that column under both label and ordinal."
        )
