"""A split from Parquet files."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from data_contracts.contract import Value
from data_contracts.releases.rows import is_media, open_shard
from data_contracts.support.files import sha256
from pipelines.audit.splits import Split

_MEDIA_CELLS_AT_ONCE = 8
_ROWS_AT_ONCE = 256


def read_split(name: str, side: str, shards: list[Path]) -> Split:
    split = Split(name, side)
    for shard in shards:
        with open_shard(shard) as file:
            for column, values in _read_values(file, split).items():
                # A column that some shards lack is empty in their rows.
                held = split.values.setdefault(column, [])
                held += [None] * (split.rows - len(held)) + values
            for stored in filter(_holds_files, file.schema_arrow):
                split.media[stored.name] = partial(_files, shards, stored.name)
            split.rows += file.metadata.num_rows
    for held in split.values.values():
        held += [None] * (split.rows - len(held))
    return split


def _files(shards: Sequence[Path], column: str) -> Iterator[bytes | None]:
    for shard in shards:
        with open_shard(shard) as file:
            if not any(field.name == column and _holds_files(field) for field in file.schema_arrow):
                yield from [None] * file.metadata.num_rows
                continue
            for batch in file.iter_batches(_MEDIA_CELLS_AT_ONCE, columns=[column], use_threads=False):
                for cell in batch.column(0).to_pylist():
                    data = cell["bytes"] if isinstance(cell, dict) else cell
                    yield data if isinstance(data, bytes) else None


def _holds_files(column: pa.Field) -> bool:
    return is_media(column) or pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type)


def _read_values(file: pq.ParquetFile, split: Split) -> dict[str, list[Value]]:
    class_names = _class_names(file.schema_arrow)
    values: dict[str, list[Value]] = {}
    for column in file.schema_arrow:
        name = column.name
        if _holds_files(column):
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
