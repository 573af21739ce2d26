"""Reads a split from Parquet files, or from the Arrow files that `save_to_disk` writes."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from data_contracts.contract import Value
from data_contracts.errors import OpenFarmError
from data_contracts.releases.rows import is_media, open_shard
from data_contracts.support.files import sha256
from pipelines.audit.splits import Split

SHARD_SUFFIXES = (".parquet", ".arrow")
_MEDIA_CELLS_AT_ONCE = 8
_ROWS_AT_ONCE = 256


class _Shard:
    """Reads the columns of one file, a few cells at a time."""

    def __init__(self, path: Path) -> None:
        self._path, self._arrow = path, None
        if path.suffix.lower() == ".arrow":
            try:
                self._arrow = pa.ipc.open_stream(pa.memory_map(str(path))).read_all()
            except (pa.ArrowException, OSError) as error:
                raise OpenFarmError(f"{path} cannot be read as Arrow ({error}). Save it again.") from error
            self.schema, self.rows = self._arrow.schema, self._arrow.num_rows
        else:
            with open_shard(path) as file:
                self.schema, self.rows = file.schema_arrow, file.metadata.num_rows

    def cells(self, column: str, at_once: int = _ROWS_AT_ONCE) -> Iterator[Any]:
        for batch in self._batches(column, at_once):
            cells = batch.column(0)
            # Python's own types cannot hold every date and time.
            yield from (cells.cast(pa.string()) if pa.types.is_temporal(cells.type) else cells).to_pylist()

    def file_names(self, column: str) -> list[Value]:
        """Return the names inside a media column, without reading its files."""
        if self._arrow is not None:
            return list(map(_plain, self._arrow.select([column]).flatten()[f"{column}.path"].to_pylist()))
        return [cell and _plain(cell["path"]) for cell in self.cells(f"{column}.path")]

    def _batches(self, column: str, at_once: int) -> Iterator[pa.RecordBatch]:
        if self._arrow is not None:
            yield from self._arrow.select([column]).to_batches(at_once)
        else:
            with open_shard(self._path) as file:
                yield from file.iter_batches(at_once, columns=[column], use_threads=False)


def read_split(name: str, side: str, paths: list[Path]) -> Split:
    split, shards = Split(name, side), [_Shard(path) for path in paths]
    for shard in shards:
        for column, values in _read_values(shard, split).items():
            # A column that some shards lack is empty in their rows.
            held = split.values.setdefault(column, [])
            held += [None] * (split.rows - len(held)) + values
        for stored in filter(_holds_files, shard.schema):
            split.media[stored.name] = partial(_files, shards, stored.name)
        split.rows += shard.rows
    for held in split.values.values():
        held += [None] * (split.rows - len(held))
    return split


def _files(shards: Sequence[_Shard], column: str) -> Iterator[bytes | None]:
    for shard in shards:
        has_column = any(field.name == column and _holds_files(field) for field in shard.schema)
        for cell in shard.cells(column, _MEDIA_CELLS_AT_ONCE) if has_column else [None] * shard.rows:
            data = cell["bytes"] if isinstance(cell, dict) else cell
            yield data if isinstance(data, bytes) else None


def _holds_files(column: pa.Field) -> bool:
    return is_media(column) or pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type)


def _read_values(shard: _Shard, split: Split) -> dict[str, list[Value]]:
    class_names = _class_names(shard.schema)
    values: dict[str, list[Value]] = {}
    for column in shard.schema:
        name = column.name
        if _holds_files(column):
            if is_media(column) and column.type.get_field_index("path") >= 0:
                values[f"{name}.path"] = shard.file_names(name)
        elif pa.types.is_nested(column.type):
            split.nested_columns.add(name)
            values[name] = [sha256(repr(cell)) for cell in shard.cells(name, _MEDIA_CELLS_AT_ONCE)]
        elif name in class_names and pa.types.is_integer(column.type):
            split.class_columns.add(name)
            # -1 stands for a label that is withheld.
            values[name] = [None if cell == -1 else class_names[name].get(cell, cell) for cell in shard.cells(name)]
        else:
            values[name] = [_plain(cell) for cell in shard.cells(name)]
    return values


def _plain(cell: object) -> Value:
    if isinstance(cell, float):
        # pandas turns whole numbers into floats in a split that has a gap.
        if cell.is_integer():
            return int(cell)
        return None if math.isnan(cell) else cell
    return cell if cell is None or isinstance(cell, str | int) else str(cell)


def _class_names(schema: pa.Schema) -> dict[str, dict[int, str]]:
    """Return the class names of each `ClassLabel` column, which `datasets` keeps in the schema's metadata."""
    from datasets import ClassLabel, Features

    try:
        features = Features.from_arrow_schema(schema).items()
    except (TypeError, KeyError, ValueError, AttributeError):
        return {}
    return {column: dict(enumerate(kind.names)) for column, kind in features if isinstance(kind, ClassLabel)}
