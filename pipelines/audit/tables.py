"""Reads a table as a split, and divides a table into the splits or folds that one of its columns gives."""

import re
from collections import defaultdict
from contextlib import suppress

from data_contracts.contract import Value
from data_contracts.errors import OpenFarmError, UsageError, list_some
from data_contracts.tables.cell_values import typed_values, unify_spellings
from data_contracts.tables.spelling import NO_VALUE, normalize
from data_contracts.tables.table import Table, normalize_header, read_table
from pipelines.audit.columns import existing_column, plain_columns
from pipelines.audit.dataset_files import DatasetFiles
from pipelines.audit.layout import FOLD
from pipelines.audit.options import Options
from pipelines.audit.report import Report
from pipelines.audit.splits import Split, shorten
from pipelines.intake.column_words import SPLIT_WORDS, named_by, names_a_group, side_named_by

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".jsonl")
MAX_FOLDS = 500
# "none" can be a class, as in none, mild and severe.
_BLANKS = NO_VALUE - {"none"}


def read_table_split(name: str, side: str, files: DatasetFiles, file: str, options: Options, report: Report) -> Split:
    where = files.location.name if files.names == [file] else f"{files.location.name}/{file}"
    table = read_table(files.table(file), where)
    if not table.rows:
        raise OpenFarmError(f"{where} has a header and no rows below it. Check that it is the right file.")
    report.notes += filter(None, [table.warning, table.sheet and f"Read the sheet {table.sheet} of {file}."])
    if table.other_sheets:
        note = report.miss if table.sheets_alike else report.skip
        note(f"The {len(table.other_sheets)} other sheet(s) of {file}: {list_some(table.other_sheets)}.")
    # A column that a flag names takes the flag's spelling.
    flagged = filter(None, [*options.groups, options.label, options.split_column, options.file_column])
    names = {normalize_header(column): column for column in (*table.header, *flagged)}
    columns = dict.fromkeys(names[normalize_header(column)] for column in table.header if normalize_header(column))
    values = {column: _values(table, column, column in options.groups or names_a_group(column)) for column in columns}
    return Split(name, side, len(table.rows), values, places=[f"line {row.number}" for row in table.rows], table=file)


def _values(table: Table, column: str, is_group: bool) -> list[Value]:
    cells = ["" if normalize(cell) in _BLANKS else cell for cell in table.column(column)]
    if is_group:  # 1.1 and 1.10 are two animals, but 7.0 is what pandas makes of 7.
        return [cell.removesuffix(".0") or None for cell in cells]
    # A number such as 1,234 that could be read in two ways stays text. Equal cells are equal either way.
    with suppress(OpenFarmError):
        kind, numbers, _ = typed_values(table, column, cells)
        if kind != "string" and "none" not in map(normalize, cells):
            return numbers
    # Paths that differ in case can be two files.
    unified = cells if any("." in cell for cell in cells) else unify_spellings(column, cells)[0]
    return [cell or None for cell in unified]


def divide(whole: Split, given: str | None, report: Report) -> list[Split]:
    """Divide a table by its split column. If no value there means training, values other than sides are folds."""
    column = existing_column("--split-column", given, [whole]) if given else _guess_column(whole)
    rows, spelling = defaultdict(list), dict[str, str]()
    for row, value in enumerate(whole.values.pop(column)):
        text = "" if value is None else re.sub(r"(?i)^fold[\s_-]*0*(?=\d)", "", str(value).strip())
        rows[spelling.setdefault(normalize(text), "" if normalize(text) in NO_VALUE else text)].append(row)
    if blank := rows.pop("", None):
        report.skip(f"{len(blank):,} row(s) with no {column}: {list_some(map(whole.place, blank))}.")

    sides = {name: side for name in rows if (side := side_named_by(name))}
    others = [name for name in rows if name not in sides]
    has_folds = len(others) > 1 and "train" not in sides.values()
    if has_folds and len(others) > min(MAX_FOLDS, whole.rows / 2):
        raise UsageError(
            f"{column} has {len(others):,} different values in {whole.rows:,} rows, too many to be folds. "
            "Name the column of splits or folds with --split-column."
        )
    if not has_folds and len(set(sides.values())) < 2:
        raise OpenFarmError(
            f"An audit needs rows in a training split and in a test split, or in two folds, and {column} holds "
            f"{list_some(map(shorten, rows)) or 'nothing'}. Name the column that holds those with --split-column."
        )
    origin = "given" if given else "guessed; set it with --split-column"
    report.notes.append(f"{'Folds, each against the rest' if has_folds else 'Splits'}: {column} ({origin}).")
    splits = [whole.part(name, side, rows[name]) for name, side in sides.items()]
    if has_folds:
        return splits + [whole.part(FOLD + name, FOLD + name, rows[name]) for name in others]
    if others:
        names = list_some(f"{shorten(name)} ({len(rows[name]):,})" for name in others)
        report.miss(f"The rows whose {column} does not say whether they are for training or for testing: {names}.")
    return splits


def _guess_column(whole: Split) -> str:
    """Return a column that holds words such as train and test, or else one that is named like a split or fold."""
    columns = plain_columns([whole])
    distinct = {column: set(whole.values[column]) - {None} for column in columns}
    named = [column for column in named_by(columns, SPLIT_WORDS) if len(distinct[column]) > 1]
    with_sides = [
        column
        for column in dict.fromkeys([*named, *columns])
        if len(distinct[column]) < 10 and len({side_named_by(str(value)) for value in distinct[column]} - {None}) > 1
    ]
    if not (found := with_sides or named):
        raise UsageError(
            f"No column of {whole.name} says each row's split or fold. Name one of {list_some(columns, limit=20)} with "
            "--split-column. Name the folder instead, if each split has its own file."
        )
    return found[0]
