"""Keeps only the rows that have the values which the TOML file lists under `where`."""

from collections.abc import Iterable
from dataclasses import replace

from data_contracts.errors import OpenFarmError, list_some, suggest
from data_contracts.tables.cell_values import number_in
from data_contracts.tables.spelling import normalize
from pipelines.intake.config import DatasetConfig
from pipelines.intake.dataset_rows import GatheredRows


def select_rows(found: GatheredRows, config: DatasetConfig, unknown: Iterable[int]) -> None:
    """Mark the other rows as unused. A blank cell does not count against the rows at the positions `unknown`."""
    used = {at for at, row in enumerate(found.rows) if row.is_used}
    kept, unknown = set(used), set(unknown)
    for column, wanted in config.where.items():
        cells = found.column(column)
        keys = {cell: _key(cell) for cell in {cells[at] for at in used}}
        if strange := [value for value in wanted if _key(value) not in keys.values()]:
            values = sorted(filter(None, keys))
            advice = (
                suggest(strange[0], values) if 0 < len(values) < 30 else f"It holds {list_some(values) or 'nothing'}."
            )
            raise OpenFarmError(f"No row of {found.where} has {strange[0]!r} in {column}, as `where` asks. {advice}")
        wanted_keys = set(map(_key, wanted))
        kept = {at for at in kept if keys[cells[at]] in wanted_keys or (at in unknown and not cells[at])}
    condition = " and ".join(f"{name} is {list_some(values)}" for name, values in config.where.items())
    if not kept:
        raise OpenFarmError(f"There is no row in {found.where} where {condition}. Take a column out of `where`.")
    for at in used - kept:
        found.rows[at] = replace(found.rows[at], is_used=False)
    found.limits.append(f"Only the rows where {condition} are used: {len(kept):,} of {len(used):,}.")


def _key(cell: str) -> str:
    """Return a key that 1 and 1.0 share, or Post and post. The id 01 keeps its own."""
    number = None if cell.isdecimal() else number_in(cell)
    return normalize(cell) if number is None else f"{number.normalize():f}"
