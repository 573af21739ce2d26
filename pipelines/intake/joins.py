"""Adds to each row the columns of the tables that the TOML file lists under `join`."""

from collections.abc import Sequence
from dataclasses import replace

from data_contracts.errors import OpenFarmError, list_some
from data_contracts.tables.cell_values import without_point_zero
from data_contracts.tables.spelling import NO_VALUE, normalize
from data_contracts.tables.table import Table, TableRow
from pipelines.intake.config import DatasetConfig, Join
from pipelines.intake.dataset_rows import DatasetRow, GatheredRows
from pipelines.intake.files import LocalFiles, RecordFiles
from pipelines.intake.table_rows import read_any_table

Key = tuple[str, ...]


def read_joined(join: Join, files: LocalFiles | RecordFiles) -> Table:
    file, *others = files.tables([join.table])
    if others:
        raise OpenFarmError(f"{join.table}, under join, fits {list_some(t.where for t in [file, *others])}. Name one.")
    table = read_any_table(file, join.on, join.sheet)
    if not table.rows:
        raise OpenFarmError(f"There are no rows in {file.where}: it is empty, or has only a header. Fill it in first.")
    # Two sheets of one workbook must be told apart.
    where = f"{table.where} (sheet {table.sheet})" if table.other_sheets else table.where
    return replace(table, where=where, rows=[TableRow(row.number, row.cells, where) for row in table.rows])


def join_table(found: GatheredRows, table: Table, on: Sequence[str], config: DatasetConfig) -> list[int]:
    """Fill in the columns that the rows lack, and return the positions of the rows that have no match.

    The table's own rows are added as unused rows, since they may link an animal to its farm.
    """
    ids = {*on, *config.columns.group_parts}
    columns = {name: table.column(name) for name in found.header if table.positions(name)}
    for name in columns.keys() & ids:
        is_file = name in found.file_columns
        columns[name] = _paths(found, columns[name], table) if is_file else without_point_zero(columns[name])
        for row, cell in zip(found.rows, without_point_zero(found.column(name)), strict=True):
            row.cells[found.positions[name]] = cell
    no_value = NO_VALUE | set(map(normalize, config.missing))
    index = _index(table, on, _keys([columns[name] for name in on], no_value))
    matches = [index.get(key) if key else None for key in _keys([found.column(name) for name in on], no_value)]
    if all(match is None for match in matches):
        ours, theirs = (", ".join(cells) for cells in (found.key(0, on), [columns[name][0] for name in on]))
        raise OpenFarmError(
            f"No row of {found.where} has a match in {table.where}. The first {' and '.join(on)} is {ours!r} in one "
            f"and {theirs!r} in the other. Check that both tables write it in the same way."
        )

    differing: set[int] = set()
    for name in (name for name in columns if name not in on):
        rows = _fill(found, name, table, columns[name], matches, no_value)
        differing.update(rows if name in config.columns.group_parts else ())
    for at in sorted(differing):
        found.rows.append(_link(found, table, columns, matches[at] or 0, found.rows[at].cells))
    found.supplied[table.where] = set(columns)
    # The key of another join may lead on to a group.
    linking = {*config.columns.group_parts, *(set(config.join_keys) - set(on))}
    groups = [columns[name] for name in linking & columns.keys()]
    blank = [""] * len(found.header)
    for at in range(len(table.rows)):
        # A row with one name links nothing, and is often a total or a footnote.
        if sum(bool(cells[at]) for cells in groups) > 1:
            found.rows.append(_link(found, table, columns, at, blank))
    return [at for at, match in enumerate(matches) if match is None]


def unmatched_warnings(found: GatheredRows, table: Table, on: Sequence[str], unmatched: Sequence[int]) -> list[str]:
    if not (used := [at for at in unmatched if found.rows[at].is_used]):
        return []
    keys = dict.fromkeys(repr(", ".join(found.key(at, on))) for at in used)
    return [
        f"{len(used):,} row(s) have no match in {table.where}, so its columns are blank for them: "
        f"{' and '.join(on)} {list_some(keys)}, in {found.table.places(found.rows[at] for at in used)}."
    ]


def _paths(found: GatheredRows, cells: Sequence[str], table: Table) -> list[str]:
    """Return the path of the file that each cell names, since the two tables may write a file's name differently."""
    options = (found.media.matches(cell, table.where) if found.media else [] for cell in cells)
    return [paths[0] if len(paths) == 1 else cell for cell, paths in zip(cells, options, strict=True)]


def _keys(columns: Sequence[Sequence[str]], no_value: set[str]) -> list[Key | None]:
    keys = zip(*(map(normalize, cells) for cells in columns), strict=True)
    return [key if no_value.isdisjoint(key) else None for key in keys]


def _index(table: Table, on: Sequence[str], keys: Sequence[Key | None]) -> dict[Key, int]:
    index: dict[Key, int] = {}
    if repeated := [at for at, key in enumerate(keys) if key and index.setdefault(key, at) != at]:
        rows = [row for row, key in zip(table.rows, keys, strict=True) if key == keys[repeated[0]]]
        value = ", ".join(table.column(name)[repeated[0]] for name in on)
        raise OpenFarmError(
            f"{table.places(rows)}: {' and '.join(on)} {value!r} is repeated, so it is not known which row to join. "
            f"In all, {len(repeated):,} row(s) repeat an earlier one's. Remove them, or under join, add to `on` a "
            "column that tells them apart."
        )
    return index


def _fill(
    found: GatheredRows,
    name: str,
    table: Table,
    cells: Sequence[str],
    matches: Sequence[int | None],
    no_value: set[str],
) -> list[int]:
    """Copy a column into the rows that lack it. Return the positions of those that have it, with another value."""
    position, differing = found.positions[name], []
    sources = found.joined_rows.setdefault(name, {})
    for at, match in enumerate(matches):
        if match is None:
            continue
        row, cell = found.rows[at], cells[match]
        if name not in found.supplied.get(row.where, ()) and not row.cells[position]:
            row.cells[position], sources[at] = cell, table.rows[match]
        elif normalize(cell) not in no_value and normalize(cell) != normalize(row.cells[position]):
            differing.append(at)
    if differing:
        row = found.rows[differing[0]]
        found.warnings.append(
            f"{name} is in {table.where} too, where it differs for {len(differing):,} row(s). The rows keep their "
            f"own, such as {row.cells[position]!r} in {found.table.place(row)}. To use both, rename one."
        )
    return differing


def _link(found: GatheredRows, table: Table, columns: dict[str, list[str]], at: int, rest: Sequence[str]) -> DatasetRow:
    """Return an unused row with the cells of the table's row `at`, and those of `rest` for the other columns."""
    cells = [columns[name][at] if name in columns else cell for name, cell in zip(found.header, rest, strict=True)]
    return DatasetRow(table.rows[at].number, cells, table.where, is_used=False)
