"""A label column's classes: their spellings, their order, and the bands of an ordered score."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import accumulate, combinations, pairwise

from data_contracts.errors import OpenFarmError, list_some, suggest
from data_contracts.tables.spelling import NO_VALUE, normalize
from pipelines.intake.cell_values import number_in, unify_spellings
from pipelines.intake.config import DatasetConfig, same_column

MAX_CLASSES = 100
_MAX_BANDS = 3
# Three bands are taken if balancing them keeps this share of the rows. It leaves room for an uneven split.
_ENOUGH_KEPT = 0.6
# A scale such as body condition, from 1 to 5 in quarters, has decimals but is no measurement.
_FINEST_STEP = Decimal("0.25")
_MOST_STEPS = 21


@dataclass(frozen=True)
class Label:
    column: str
    values: list[str | None]
    """Of each row."""
    classes: list[str]
    meanings: dict[str, str]
    warnings: list[str]


def read_labels(config: DatasetConfig, cells: Mapping[str, Sequence[str]], where: str, toml: object) -> list[Label]:
    """Only rows with the first label give classes. A meaning is for the first label that has such a class."""
    shared = {key: text for key, text in config.labels.items() if isinstance(text, str)}
    own = {key: texts for key, texts in config.labels.items() if isinstance(texts, dict)}
    if strange := [key for key in own if not any(same_column(key, column) for column in cells)]:
        raise OpenFarmError(f"{toml}: [labels.{strange[0]}] is for no label column. {suggest(strange[0], cells)}")
    labels: list[Label] = []
    for column, texts in cells.items():
        if labels:
            texts = [text if first else "" for text, first in zip(texts, labels[0].values, strict=True)]
        given = next((texts for key, texts in own.items() if same_column(key, column)), {})
        labels.append(_read_label(config, column, texts, given or shared, where))
        known = set(map(_key, (*labels[-1].classes, *config.missing)))
        unused = {key: text for key, text in (given or shared).items() if _key(key) not in known}
        if given and unused:
            raise _no_such_class(toml, unused, labels[-1:])
        shared = shared if given else unused
    if shared:
        raise _no_such_class(toml, shared, labels)
    return labels


def bands_of(classes: Sequence[str], rows: Iterable[tuple[str, Sequence[object]]]) -> dict[str, str]:
    """Each score's band, from the score and the groups of each row. Empty if each score is a band of its own."""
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

    def kept(edges: Sequence[int]) -> int:
        return (len(edges) - 1) * min(before[end] - before[start] for start, end in pairwise(edges))

    options = [
        (0, *cuts, len(classes))
        for count in range(1, _MAX_BANDS)
        for cuts in combinations(range(1, len(classes)), count)
    ]
    options.sort(key=lambda edges: (len(edges) > _MAX_BANDS and kept(edges) >= _ENOUGH_KEPT * before[-1], kept(edges)))
    edges = next((e for e in reversed(options) if all(can_be_split(*band) for band in pairwise(e))), options[-1])
    if len(edges) > len(classes):
        return {}
    bands = [classes[start:end] for start, end in pairwise(edges)]
    return {score: " to ".join(dict.fromkeys([band[0], band[-1]])) for band in bands for score in band}


def _read_label(
    config: DatasetConfig, column: str, cells: Sequence[str], meanings: Mapping[str, str], where: str
) -> Label:
    is_ordinal = config.columns.is_ordinal(column)
    listed = {_key(key): text for key, text in meanings.items()}
    missing = set(map(_key, config.missing))
    left_out = {cell for cell in set(cells) if _key(cell) in missing}
    cells = ["" if cell in left_out else cell for cell in cells]
    if is_ordinal:  # "None" may be a pain score, but "NA" has no place in an order
        cells = ["" if normalize(cell) in NO_VALUE - {"none", *listed} else cell for cell in cells]
    cells, warnings = _unify_numbers(column, cells, is_ordinal)
    cells, respelt = unify_spellings(column, cells, preferred=[key for key in meanings if number_in(key) is None])
    classes = sorted(set(cells) - {""})
    numbers = {name: number for name in classes if (number := number_in(name)) is not None}
    if classes and len(numbers) == len(classes):
        classes.sort(key=numbers.__getitem__)
        _refuse_measurement(column, [numbers[cell] for cell in cells if cell], where)
        if config.columns.ordinal is None and len(classes) > _MAX_BANDS:
            warnings.append(
                f"The {len(classes)} numbers in {column} count as classes with no order. If they are scores, put "
                f'ordinal = ["{column}"] under [columns]. If not, put ordinal = [].'
            )
    elif is_ordinal:
        if unlisted := [name for name in classes if _key(name) not in listed]:
            words = [name for name in unlisted if name not in numbers] or unlisted
            raise OpenFarmError(
                f"{column} in {where} is ordinal, but the place of {list_some(map(repr, words))} in its order is not "
                "known. List all its values under [labels], lowest first, or put what is no score in missing."
            )
        classes.sort(key=lambda name: list(listed).index(_key(name)))
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise OpenFarmError(
            f"{column} in {where} has {len(classes):,} different value(s) ({list_some(classes)}), "
            f"and a label needs 2 to {MAX_CLASSES}. Check that this is the label column."
        )
    # Only the user can say that such a label is no class.
    warnings += [
        f"The label {name!r} counts as a class. If it means no label, set missing = [{name!r}]."
        for name in classes
        if normalize(name) in NO_VALUE and _key(name) not in listed
    ]
    spelt = {_key(name): name for name in classes}
    explained = {spelt[key]: text for key, text in listed.items() if key in spelt and text}
    return Label(column, [cell or None for cell in cells], classes, explained, respelt + warnings)


def _key(label: str) -> Decimal | str:
    """The same for all spellings of a class."""
    number = number_in(label)
    return normalize(label) if number is None else number


def _unify_numbers(column: str, cells: Sequence[str], is_ordinal: bool) -> tuple[list[str], list[str]]:
    """1, 1.0 and 1,00 are one class, 1. A code such as 01 keeps its zeros if it always has them."""
    spellings = defaultdict(list)
    for cell in sorted(set(cells)):
        if (number := number_in(cell)) is not None:
            spellings[number].append(cell)
    plain = {
        cell: f"{number.normalize():f}"
        for number, own in spellings.items()
        for cell in own
        if is_ordinal or len(own) > 1 or not cell.isdecimal()
    }
    merged = [" = ".join(own) for own in spellings.values() if len(own) > 1]
    warning = f"In {column}, these are the same number, and count as one: {list_some(merged)}."
    return [plain.get(cell, cell) for cell in cells], [warning] if merged else []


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


def _no_such_class(toml: object, keys: Iterable[str], labels: Sequence[Label]) -> OpenFarmError:
    key = next(iter(keys))
    classes = [name for label in labels for name in label.classes]
    return OpenFarmError(f"{toml}: no row has {key!r}, given under [labels]. {suggest(key, classes)}")
