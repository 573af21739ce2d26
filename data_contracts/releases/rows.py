"""Reads the rows of Parquet shards. Plain values are held in memory, and media stays on disk until it is asked for."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from data_contracts.contract import Value
from data_contracts.errors import OpenFarmError


@dataclass(frozen=True, slots=True)
class Row:
    values: dict[str, Value]
    media_columns: tuple[str, ...]
    shard: Path
    row_group: int
    offset: int

    @property
    def id(self) -> str:
        return str(self.values["id"])

    @property
    def group_id(self) -> str:
        return str(self.values["group_id"])

    def media(self, column: str) -> bytes | None:
        """Return the bytes of the file in a media column, or None if this row has none."""
        if column not in self.media_columns:
            return None
        cell = _media_chunk(self.shard, self.shard.stat().st_mtime_ns, self.row_group, column)[self.offset].as_py()
        return cell["bytes"] if cell else None


def is_media(field: pa.Field) -> bool:
    """Return whether a column has the `{bytes, path}` form of the `datasets` library."""
    return bool(pa.types.is_struct(field.type) and field.type.get_field_index("bytes") >= 0)


def read_rows(shards: Iterable[Path]) -> Iterator[Row]:
    for shard in shards:
        with open_shard(shard) as file:
            media = tuple(field.name for field in file.schema_arrow if is_media(field))
            plain = [name for name in file.schema_arrow.names if name not in media]
            for group in range(file.num_row_groups):
                for offset, values in enumerate(file.read_row_group(group, columns=plain).to_pylist()):
                    yield Row(values, media, shard, group, offset)


@contextmanager
def open_shard(shard: Path) -> Iterator[pq.ParquetFile]:
    try:
        # With a buffer, a huge row group is read page by page.
        with pq.ParquetFile(shard, buffer_size=1 << 20, pre_buffer=False) as file:
            yield file
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise OpenFarmError(f"{shard} cannot be read as Parquet ({error}). Build or download it again.") from error


@lru_cache(maxsize=4)
def _media_chunk(shard: Path, _modified: int, row_group: int, column: str) -> pa.ChunkedArray:
    with open_shard(shard) as file:
        return file.read_row_group(row_group, columns=[column]).column(0)
