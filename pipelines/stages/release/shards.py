"""Writes a split as Parquet that the `datasets` library and the Hub's viewer can read."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from data_contracts.contract import Contract, Value
from data_contracts.releases.schema import arrow_schema

# The viewer loads a whole row group at a time, and so does a reader that wants one clip.
ROW_GROUP_ROWS = 100
ROW_GROUP_BYTES = 8 * 2**20
SHARD_BYTES = 256 * 2**20

Stored = Value | Mapping[str, bytes | str]
"""A shard stores a plain value, or a media file as `{bytes, path}`."""


def write_split(folder: Path, split: str, contract: Contract, rows: Iterable[dict[str, Stored]]) -> list[str]:
    """Write rows to `folder/data` one row group at a time, and return the shards' paths inside the release."""
    schema = arrow_schema(contract)
    plain = [column.name for column in contract.columns if column.role != "media"]
    tables = (pa.Table.from_pylist(group, schema) for group in _row_groups(rows))
    shards: list[Path] = []
    table = next(tables, schema.empty_table())
    while table is not None:
        shards.append(folder / "data" / f"{split}-{len(shards):05}")
        # Media does not compress, and statistics of it would only bloat the footer.
        with pq.ParquetWriter(
            shards[-1], schema, compression="none", use_dictionary=False, write_statistics=plain, write_page_index=True
        ) as writer:
            written = 0
            while table is not None and (not written or written + table.nbytes <= SHARD_BYTES):
                writer.write_table(table)
                written += table.nbytes
                table = next(tables, None)
    names = [f"data/{shard.name}-of-{len(shards):05}.parquet" for shard in shards]
    for shard, name in zip(shards, names, strict=True):
        shard.rename(folder / name)
    return names


def _row_groups(rows: Iterable[dict[str, Stored]]) -> Iterator[list[dict[str, Stored]]]:
    group: list[dict[str, Stored]] = []
    group_bytes = 0
    for row in rows:
        size = sum(len(cell["bytes"] if isinstance(cell, dict) else str(cell)) for cell in row.values())
        if group and (len(group) == ROW_GROUP_ROWS or group_bytes + size > ROW_GROUP_BYTES):
            yield group
            group, group_bytes = [], 0
        group.append(row)
        group_bytes += size
    if group:
        yield group
