"""Holds the rows of a split under audit. Their values are in memory, and their files are read only when needed."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress

from data_contracts.contract import Value
from data_contracts.tables.table import normalize_header
from pipelines.audit.layout import FOLD
from pipelines.intake.column_words import SIDE_WORDS

FileReader = Callable[[], Iterator[bytes | None]]
"""Yields the bytes of each row's file."""


@dataclass(eq=False)
class Split:
    name: str
    side: str
    """Is train, validation or test, or for a fold, the fold's name."""
    rows: int = 0
    values: dict[str, list[Value]] = field(default_factory=dict)
    """Holds each column's values. The file names inside a media column are under `COLUMN.path`."""
    media: dict[str, FileReader] = field(default_factory=dict)
    class_columns: set[str] = field(default_factory=set)
    """Names the `ClassLabel` columns, whose numbers have been replaced by the classes' names."""
    nested_columns: set[str] = field(default_factory=set)
    """Names the columns of lists or records, whose cells have been replaced by hashes."""
    file_column: str | None = None
    places: Sequence[str] | None = None
    """Says where each row is in its table, such as `line 7`. The texts are empty for a folder's files."""
    table: str = ""
    has_order: bool = True
    """Is false if the rows' order means nothing, as for the files of a folder."""

    @property
    def is_fold(self) -> bool:
        return self.side.startswith(FOLD)

    @property
    def rank(self) -> int:
        """Return 0 for training or a fold, 1 for validation and 2 for test."""
        return 0 if self.is_fold else list(SIDE_WORDS).index(self.side)

    def column(self, name: str) -> list[Value]:
        return self.values.get(name) or [None] * self.rows

    def labels(self, column: str) -> list[str | None]:
        return [None if value in (None, "") else str(value) for value in self.column(column)]

    def is_before(self, other: "Split") -> bool:
        """Return whether a model that is scored on `other` may have learnt from this split."""
        return self.side != other.side if self.is_fold and other.is_fold else self.rank < other.rank

    def place(self, row: int) -> str:
        return f"row {row}" if self.places is None else self.places[row]

    def describe(self, row: int) -> str:
        """Say where a user finds a row, with its file name or id if it has one."""
        columns = [self.file_column, *(name for name in self.values if name == "id" or name.endswith(".path"))]
        name = next(filter(None, (self.values[name][row] for name in columns if name in self.values)), None)
        return " ".join(filter(None, [self.name, self.place(row), f"({shorten(name)})" if name else ""]))

    def part(self, name: str, side: str, rows: Sequence[int]) -> "Split":
        """Return a split of the rows at these positions, which must ascend."""
        return replace(
            self,
            name=name,
            side=side,
            rows=len(rows),
            values={column: [held[row] for row in rows] for column, held in self.values.items()},
            media={column: partial(_files_at, files, set(rows)) for column, files in self.media.items()},
            places=[self.place(row) for row in rows],
        )


def _files_at(files: FileReader, rows: set[int]) -> Iterator[bytes | None]:
    return compress(files(), (row in rows for row in range(max(rows) + 1)))


def stack(parts: Sequence[Split]) -> Split:
    """Join the tables of one split."""
    if len(parts) == 1:
        return parts[0]
    unify_column_names(parts)
    columns = dict.fromkeys(column for part in parts for column in part.values)
    return replace(
        parts[0],
        rows=sum(part.rows for part in parts),
        values={column: [value for part in parts for value in part.column(column)] for column in columns},
        places=[f"{part.place(row)} of {part.table}" for part in parts for row in range(part.rows)],
        has_order=False,
    )


def unify_column_names(splits: Sequence[Split]) -> None:
    """Rename columns such as `Cat_ID` to the spelling of an earlier split, such as `cat_id`."""
    first: dict[str, str] = {}
    for split in splits:
        for name in list(split.values):
            if (usual := first.setdefault(normalize_header(name), name)) not in split.values:
                split.values[usual] = split.values.pop(name)


def whole_splits(splits: Sequence[Split]) -> list[Split]:
    """Return the splits without the balanced subsets: `train` is left out if there is a `train_raw`."""
    names = {split.name for split in splits}
    return [split for split in splits if f"{split.name}_raw" not in names]


def rows_by_split(splits: Iterable[Split]) -> dict[str, int]:
    return dict(Counter(split.name for split in splits).most_common())


def describe_rows(rows: Mapping[str, int]) -> str:
    """Put counts by split into words, such as "3 rows in 2 folds, 1 test row"."""
    folds = {split: count for split, count in rows.items() if split.startswith(FOLD)}
    parts = [f"{count:,} {split} {_rows(count)}" for split, count in rows.items() if split not in folds]
    if total := sum(folds.values()):
        where = next(iter(folds)) if len(folds) == 1 else f"{len(folds):,} folds"
        parts.insert(0, f"{total:,} {_rows(total)} in {where}")
    return ", ".join(parts)


def _rows(count: int) -> str:
    return "row" if count == 1 else "rows"


def shorten(value: Value) -> str:
    text = "(empty)" if value in (None, "") else str(value)
    return text if len(text) <= 80 else f"{text[:77]}..."
