"""The splits under audit. Table values are held in memory, and media is read a few cells at a time."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from data_contracts.contract import Value
from data_contracts.releases.rows import is_media, open_shard
from data_contracts.support.files import sha256
from data_contracts.tables.table import normalize_header
from pipelines.audit.layout import SIDES

_MEDIA_CELLS_AT_ONCE = 8
_ROWS_AT_ONCE = 256


@dataclass(eq=False)
class Split:
    name: str
    side: str
    shards: list[Path]
    rows: int = 0
    values: dict[str, list[Value]] = field(default_factory=dict)
    """By column. The file names inside a media column are under `COLUMN.path`."""
    media_columns: list[str] = field(default_factory=list)
    class_columns: set[str] = field(default_factory=set)
    """Stored as `ClassLabel` numbers, and held here as their names."""
    nested_columns: set[str] = field(default_factory=set)
    """Lists and records, held here as hashes."""

    def column(self, name: str) -> list[Value]:
        return self.values.get(name) or [None] * self.rows

    def is_before(self, other: "Split") -> bool:
        """Whether a model that is scored on `other` may have learnt from this split."""
        return list(SIDES).index(self.side) < list(SIDES).index(other.side)

    def describe(self, row: int) -> str:
        """Where a user finds a row: its number from 0, and its id or file name if it has one."""
        names = (self.values[name][row] for name in self.values if name == "id" or name.endswith(".path"))
        name = next(filter(None, names), None)
        return f"{self.name} row {row}" + (f" ({shorten(name)})" if name else "")

    def media(self, column: str) -> Iterator[bytes | None]:
        for shard in self.shards:
            with open_shard(shard) as file:
                if not any(field.name == column and _holds_files(field) for field in file.schema_arrow):
                    yield from [None] * file.metadata.num_rows
                    continue
                for batch in file.iter_batches(_MEDIA_CELLS_AT_ONCE, columns=[column], use_threads=False):
                    for cell in batch.column(0).to_pylist():
                        data = cell["bytes"] if isinstance(cell, dict) else cell
                        yield data if isinstance(data, bytes) else None


def read_split(name: str, side: str, shards: list[Path]) -> Split:
    split = Split(name, side, shards)
    for shard in shards:
        with open_shard(shard) as file:
            for column, values in _read_values(file, split).items():
                # A column that some shards lack is empty in their rows.
                held = split.values.setdefault(column, [])
                held += [None] * (split.rows - len(held)) + values
            split.rows += file.metadata.num_rows
    for held in split.values.values():
        held += [None] * (split.rows - len(held))
    return split


def unify_column_names(splits: Sequence[Split]) -> None:
    """`Cat_ID` in one split is the `cat_id` of an earlier one."""
    first: dict[str, str] = {}
    for split in splits:
        for name in list(split.values):
            if (usual := first.setdefault(normalize_header(name), name)) not in split.values:
                split.values[usual] = split.values.pop(name)


def whole_splits(splits: Sequence[Split]) -> list[Split]:
    """Without the balanced subsets: `train` is left out if there is a `train_raw`."""
    names = {split.name for split in splits}
    return [split for split in splits if f"{split.name}_raw" not in names]


def count_once(rows: Mapping[str, int]) -> int:
    """A total of rows by split, in which a balanced split does not add to its raw one."""
    largest: Counter[str] = Counter()
    for split, count in rows.items():
        largest |= {split.removesuffix("_raw"): count}
    return largest.total()


def rows_by_split(splits: Iterable[Split]) -> dict[str, int]:
    return dict(Counter(split.name for split in splits).most_common())


def describe_rows(rows: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {split} row{'s' * (count != 1)}" for split, count in rows.items())


def shorten(value: Value) -> str:
    text = "(empty)" if value in (None, "") else str(value)
    return text if len(text) <= 80 else f"{text[:77]}..."


def _holds_files(column: pa.Field) -> bool:
    return is_media(column) or pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type)


def _read_values(file: pq.ParquetFile, split: Split) -> dict[str, list[Value]]:
    class_names = _class_names(file.schema_arrow)
    values: dict[str, list[Value]] = {}
    for column in file.schema_arrow:
        name = column.name
        if _holds_files(column):
            if name not in split.media_columns:
                split.media_columns.append(name)
            if is_media(column) and column.type.get_field_index("path") >= 0:
                values[f"{name}.path"] = [cell and _plain(cell["path"]) for cell in _cells(file, f"{name}.path")]
        elif pa.types.is_nested(column.type):
            split.nested_columns.add(name)
            values[name] = [sha256(repr(cell)) for cell in _cells(file, name, _MEDIA_CELLS_AT_ONCE)]
        elif name in class_names and pa.types.is_integer(column.type):
            split.class_columns.add(name)
            # -1 stands for a label that is withheld.
            values[name] = [None if cell == -1 else class_names[name].get(cell, cell) for cell in _cells(file, name)]
        else:
            values[name] = [_plain(cell) for cell in _cells(file, name)]
    return values


def _cells(file: pq.ParquetFile, column: str, at_once: int = _ROWS_AT_ONCE) -> Iterator[Any]:
    for batch in file.iter_batches(at_once, columns=[column], use_threads=False):
        cells = batch.column(0)
        # Python's own types cannot hold every date and time.
        if pa.types.is_temporal(cells.type):
            cells = cells.cast(pa.string())
        yield from cells.to_pylist()


def _plain(cell: object) -> Value:
    if isinstance(cell, float):
        # pandas turns whole numbers into floats in a split that has a gap.
        return None if math.isnan(cell) else int(cell) if cell.is_integer() else cell
    return cell if cell is None or isinstance(cell, str | int) else str(cell)


def _class_names(schema: pa.Schema) -> dict[str, dict[int, str]]:
    """The names behind each `ClassLabel` column, which `datasets` keeps in the schema's metadata."""
    from datasets import ClassLabel, Features

    try:
        features = Features.from_arrow_schema(schema).items()
    except (TypeError, KeyError, ValueError, AttributeError):
        return {}
    return {column: dict(enumerate(kind.names)) for column, kind in features if isinstance(kind, ClassLabel)}
