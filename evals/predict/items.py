"""Finds what is to be labelled: the files under the paths that the user names, or the rows of a table."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from data_contracts.columns import audio_columns
from data_contracts.contract import Column, Value
from data_contracts.errors import OpenFarmError, UsageError, list_some
from data_contracts.media.suffixes import medium_of, name_by_suffix, without_originals
from data_contracts.support.console import say
from data_contracts.support.folders import list_files
from data_contracts.tables.cell_values import number_in, refuse_ambiguous_commas
from data_contracts.tables.spelling import NO_VALUE, normalize
from data_contracts.tables.table import MissingColumn, Table, read_table_file
from evals.tasks.preparation import Preparation

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods", ".parquet", ".jsonl")
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}


@dataclass(frozen=True)
class Item:
    name: str
    file: Path | None = None
    values: dict[str, Value] = field(default_factory=dict)
    fault: str | None = None
    """This says why the item cannot be labelled, if that is known before its file is read."""


def find_items(paths: Sequence[Path], preparation: Preparation) -> list[Item]:
    measured = {column.name for column in audio_columns()} if preparation.medium == "audio" else set()
    asked = [column for column in preparation.fields if column.name not in measured]
    needs_file = preparation.shows_sound or preparation.shows_picture or len(asked) < len(preparation.fields)
    items: list[Item] = []
    for path in dict.fromkeys(paths):
        if path.suffix.lower() in _TABLE_SUFFIXES and not path.is_dir():
            items += _rows(path, asked, preparation.medium if needs_file else None)
        elif asked:
            names = list_some((column.caption or column.name for column in asked), limit=20)
            advice = " and one that names each file, or use a run that was made with --no-fields" if needs_file else ""
            raise UsageError(f"This model also learnt from fields. Give it a table with the columns {names}{advice}.")
        else:
            items += [Item(str(file), file) for file in (_files(path, preparation.medium) if path.is_dir() else [path])]
    if not items:
        raise OpenFarmError(
            f"There is nothing to label in {list_some(map(str, paths))}. The model takes {preparation.medium} data."
        )
    return items


def _files(folder: Path, medium: str) -> list[Path]:
    files = sorted(map(str, list_files(folder)))
    taken = without_originals([file for file in files if medium_of(file) == medium])
    if others := set(files).difference(taken):
        say(f"warning: {len(others):,} file(s) are passed over: {name_by_suffix(others)}.")
    return [Path(file) for file in taken]


def _rows(path: Path, columns: Sequence[Column], medium: str | None) -> Iterator[Item]:
    """Yield an item for each row. With a `medium`, one column must name each row's file."""
    table = _read(path, columns)
    if not table.rows:
        return
    cells = {column: table.column(_header(table, column)) for column in columns}
    for column in (column for column in columns if column.type != "string"):
        refuse_ambiguous_commas(table, column.name, cells[column])
    names = _file_names(table, medium) if medium else None
    finder = _FileFinder(path.parent)
    for line, row in enumerate(table.rows):
        name = names[line] if names and names[line] else table.place(row)
        try:
            values = {column.name: _value(column, texts[line]) for column, texts in cells.items()}
            yield Item(name, finder.find(names[line]) if names else None, values)
        except ValueError as error:
            yield Item(name, fault=str(error))


def _read(path: Path, columns: Sequence[Column]) -> Table:
    """Read the table, whose columns may have the names of the source's table or those of the release."""
    try:
        table = read_table_file(path, [column.caption or column.name for column in columns])
    except MissingColumn as error:
        try:
            table = read_table_file(path, [column.name for column in columns])
        except MissingColumn:
            raise error from None
    for warning in table.warnings:
        say(f"warning: {warning}")
    return table


def _header(table: Table, column: Column) -> str:
    return column.caption if column.caption and table.positions(column.caption) else column.name


def _file_names(table: Table, medium: str) -> list[str]:
    columns = ([row.cells[position] for row in table.rows] for position in range(len(table.header)))
    naming = {
        name: cells
        for name, cells in zip(table.header, columns, strict=True)
        if any(medium_of(cell) == medium for cell in cells)
    }
    if len(naming) != 1:
        found = f"has several that do ({list_some(naming)})" if naming else "has none"
        raise OpenFarmError(
            f"One column must name each row's {medium} file, with its suffix, but {table.where} {found}."
        )
    return next(iter(naming.values()))


def _value(column: Column, cell: str) -> Value:
    if column.type == "string":
        return cell or None
    if normalize(cell) in NO_VALUE:
        return None
    if column.type == "bool" and normalize(cell) in _TRUTHS:
        return _TRUTHS[normalize(cell)]
    if (number := number_in(cell)) is None:
        raise ValueError(f"its {column.caption or column.name} is {cell!r}, which is no number")
    return int(number) if column.type == "int" and number == int(number) else float(number)


class _FileFinder:
    """Finds a file by its path from the table's folder, or else by its name if only one file below has that."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        files = defaultdict(list)
        for file in list_files(self._folder):
            files[file.name.casefold()].append(file)
        return files

    def find(self, cell: str) -> Path:
        path = self._folder / cell.replace("\\", "/")
        if cell and path.is_file():
            return path
        found = self._by_name.get(cell.casefold(), [])
        if len(found) != 1:
            raise ValueError(
                f"{len(found) or 'no'} files under {self._folder.absolute()} have that name"
                if cell
                else "it names no file"
            )
        return found[0]
