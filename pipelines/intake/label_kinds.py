"""Defines the kinds of label. Each says how to read a column's cells, and what the split is stratified on."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import accumulate, combinations, pairwise
from typing import ClassVar

from data_contracts.contract import ColumnType, Value
from data_contracts.errors import OpenFarmError, list_some
from data_contracts.tables.cell_values import number_in, unify_spellings
from data_contracts.tables.spelling import NO_VALUE, normalize
from data_contracts.tables.table import Table

MAX_CLASSES = 100
_MAX_BANDS = 3
# Three bands are taken if balancing them keeps this share of the rows. It leaves room for an uneven split.
_ENOUGH_KEPT = 0.6
# A scale such as body condition, from 1 to 5 in quarters, has decimals but is no measurement.
_FINEST_STEP = Decimal("0.25")
_MOST_STEPS = 21


@dataclass
class LabelColumn(ABC):
    """Holds a label's value in each row, and its classes in order. Each kind of label is a subclass."""

    column: str
    values: list[str | None] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)
    meanings: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    task_fields: dict[str, object] = field(default_factory=dict)
    """Holds the fields of `TaskSpec` that tell a release's readers the kind."""
    stored_type: ClassVar[ColumnType] = "string"

    @abstractmethod
    def read(self, cells: Sequence[str], meanings: Mapping[str, str], table: Table) -> None:
        """Fill in the label from its cells and the TOML file's `meanings`. `table` places a cell in messages."""

    def stored_values(self) -> Sequence[Value]:
        return self.values

    def bands(self, groups: Iterable[Sequence[Value]]) -> dict[str, str]:
        """Return the band that each value is stratified in, given each row's groups. With none, the values are used."""
        return {}

    def _set_values(self, cells: Sequence[str], meanings: Iterable[str], *, keep_codes: bool) -> None:
        """Give each value one spelling. With `keep_codes`, a code such as 01 stays as it is if there is no 1."""
        spellings = defaultdict(list)
        for cell in sorted(set(cells)):
            if (number := number_in(cell)) is not None:
                spellings[number].append(cell)
        plain: dict[str, str] = {}
        for number, texts in spellings.items():
            if len(texts) > 1 or not (keep_codes and texts[0].isdecimal()):
                plain |= dict.fromkeys(texts, f"{number.normalize():f}")
        words = [name for name in meanings if number_in(name) is None]
        cells, self.warnings = unify_spellings(self.column, [plain.get(cell, cell) for cell in cells], preferred=words)
        if merged := list_some(" = ".join(texts) for texts in spellings.values() if len(texts) > 1):
            self.warnings.append(f"In {self.column}, these are the same number, and count as one: {merged}.")
        self.values = [cell or None for cell in cells]
        self.classes = sorted(set(cells) - {""})

    def _sort_if_numbers(self, where: str) -> bool:
        """Sort the classes by value if all are numbers, and return whether they are."""
        numbers = {name: number for name in self.classes if (number := number_in(name)) is not None}
        if len(numbers) < len(self.classes):
            return False
        _refuse_measurement(self.column, [numbers[value] for value in self.values if value], where)
        self.classes.sort(key=numbers.__getitem__)
        return True

    def _check_and_explain(self, meanings: Mapping[str, str], where: str) -> None:
        if not 2 <= len(self.classes) <= MAX_CLASSES:
            raise OpenFarmError(
                f"{self.column} in {where} has {len(self.classes):,} different value(s) ({list_some(self.classes)}), "
                f"and a label needs 2 to {MAX_CLASSES}. Check that this is the label column."
            )
        listed = {class_key(name): text for name, text in meanings.items()}
        self.warnings += [
            f"The label {name!r} counts as a class. If it means no label, set missing = [{name!r}]."
            for name in self.classes
            if normalize(name) in NO_VALUE and class_key(name) not in listed
        ]
        spelt = {class_key(name): name for name in self.classes}
        self.meanings = {spelt[key]: text for key, text in listed.items() if key in spelt and text}


@dataclass
class Classes(LabelColumn):
    """Holds a label whose values have no order, such as calm and upset. The split is stratified on each class."""

    warn_of_numbers: bool = False

    def read(self, cells: Sequence[str], meanings: Mapping[str, str], table: Table) -> None:
        self._set_values(cells, meanings, keep_codes=True)
        if self._sort_if_numbers(table.where) and self.warn_of_numbers and len(self.classes) > _MAX_BANDS:
            self.warnings.append(
                f"The {len(self.classes)} numbers in {self.column} count as classes with no order. If they are scores, "
                f'put ordinal = ["{self.column}"] under [columns]. If not, put ordinal = [].'
            )
        self._check_and_explain(meanings, table.where)


class OrderedScores(LabelColumn):
    """Holds a label whose values have an order, such as pain from 0 to 10. The split is stratified on bands of them."""

    def read(self, cells: Sequence[str], meanings: Mapping[str, str], table: Table) -> None:
        self.task_fields = {"ordinal": True}
        listed = list(map(class_key, meanings))
        no_score = NO_VALUE - {"none", *listed}  # "None" may be a pain score, but "NA" has no place in an order.
        self._set_values(["" if normalize(cell) in no_score else cell for cell in cells], meanings, keep_codes=False)
        if not self._sort_if_numbers(table.where):
            if unlisted := [score for score in self.classes if class_key(score) not in listed]:
                words = list_some(map(repr, [score for score in unlisted if number_in(score) is None] or unlisted))
                raise OpenFarmError(
                    f"{self.column} in {table.where} is ordinal, but the place of {words} in its order is not known. "
                    "List all its values under [labels], lowest first, or put what is no score in missing."
                )
            self.classes.sort(key=lambda score: listed.index(class_key(score)))
        self._check_and_explain(meanings, table.where)

    def bands(self, groups: Iterable[Sequence[Value]]) -> dict[str, str]:
        rows = zip(self.values, groups, strict=True)
        return bands_of(self.classes, ((score, units) for score, units in rows if score and units[0]))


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


def _refuse_measurement(column: str, numbers: Sequence[Decimal], where: str) -> None:
    distinct = set(numbers)
    has_decimals = any(number % 1 for number in distinct)
    is_scale = len(distinct) <= _MOST_STEPS and not any(number % _FINEST_STEP for number in distinct)
    if len(distinct) > MAX_CLASSES or (has_decimals and not is_scale and len(distinct) > min(10, len(numbers) / 2)):
        raise OpenFarmError(
            f"{column} in {where} looks like a measurement: it has {len(distinct):,} different numbers, and classes "
            f'must repeat. To predict the number itself, put measurement = ["{column}"] under [columns], and do not '
            "list it under ordinal."
        )
