"""Reads each row of a release once, and orders the rows so that a page with little room shows a fair sample."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from data_contracts.contract import UNIDENTIFIED, Contract, Value, raw_split_of, side_of
from data_contracts.releases.release import Release
from data_contracts.releases.rows import Row
from data_contracts.support.files import sha256

T = TypeVar("T")
_LONGEST_TEXT = 1000


@dataclass(frozen=True, slots=True)
class PlacedRow:
    row: Row
    splits: list[str]
    """Names the raw or extra split that holds the row, and then the balanced split if it is in that too."""

    @property
    def side(self) -> str:
        return side_of(self.splits[0])


def names_of(placed: PlacedRow, contract: Contract) -> dict[str, list[str]]:
    """Return the names under which a row is counted. The page filters by the same names, so the two agree."""
    columns = {"fold": "fold_id", "site": contract.site, "group": "group_id", "animal": contract.animal_column}
    texts = {by: as_text(placed.row.values.get(column or "")) for by, column in columns.items()}
    return {"split": placed.splits} | {by: [text] for by, text in texts.items() if text}


def identified_groups(rows: Iterable[PlacedRow]) -> set[str]:
    return {placed.row.group_id for placed in rows if placed.side != UNIDENTIFIED}


def split_names(release: Release) -> list[str]:
    """Return the names of the training, test and extra splits, with each raw split before its balanced subset."""
    usual = [name for side in ("train", "test") for name in (raw_split_of(side), side) if name in release.splits]
    return list(dict.fromkeys([*usual, *release.splits]))


def read_placed_rows(release: Release) -> list[PlacedRow]:
    placed: list[PlacedRow] = []
    earlier: dict[tuple[str, str], PlacedRow] = {}
    for split in split_names(release):
        start, side = len(placed), side_of(split)
        for row in release.rows(split):
            if same := earlier.get((side, row.id)):
                same.splits.append(split)
            else:
                placed.append(PlacedRow(row, [split]))
        earlier |= {(side, new.row.id): new for new in placed[start:]}
    return placed


def in_sample_order(rows: Sequence[PlacedRow], contract: Contract) -> list[PlacedRow]:
    """Order the rows so that sides, classes and groups take turns, and the first rows show all of them."""
    label_of = contract.main_task.label_of
    shuffled = sorted(rows, key=lambda placed: sha256(placed.row.id))
    by_group = take_turns(shuffled, lambda placed: (placed.row.group_id, label_of(placed.row.values)))
    return take_turns(by_group, lambda placed: (placed.side, label_of(placed.row.values)))


def take_turns(items: Iterable[T], key: Callable[[T], Hashable]) -> list[T]:
    """Return the first item of each key, then the second of each, and so on."""
    seen: Counter[Hashable] = Counter()
    turns: dict[int, list[T]] = defaultdict(list)
    for item in items:
        turns[seen[key(item)]].append(item)
        seen[key(item)] += 1
    return [item for turn in turns.values() for item in turn]


def as_text(value: Value) -> str:
    """Return a value as text. Long text is cut, and ends in a hash that keeps different values apart."""
    text = "" if value is None else str(value)
    if len(text) <= _LONGEST_TEXT:
        return text
    return f"{text[:_LONGEST_TEXT]}… ({len(text):,} characters, hash {sha256(text)[:8]})"
