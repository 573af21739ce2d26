"""From a TOML file and its table to a `Source`."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from data_contracts.contract import UNIDENTIFIED, Column, Medium, Value
from data_contracts.errors import OpenFarmError, list_some, suggest
from data_contracts.releases.manifest import Drop
from data_contracts.tables.spelling import NO_VALUE, normalize
from data_contracts.tables.table import Table, read_table_file
from pipelines.core.draft import drop
from pipelines.core.member import Member
from pipelines.core.record import Record
from pipelines.sources.own_data.cells import spans, typed, unify_spellings
from pipelines.sources.own_data.config import Columns, DatasetConfig, read_config
from pipelines.sources.own_data.contract import RECORDING, own_contract, stored_name
from pipelines.sources.own_data.media_files import MEDIA_SUFFIXES, locate_files
from pipelines.sources.own_data.warnings import (
    group_warnings,
    refuse_ditto_marks,
    span_warnings,
    unplaced_animals,
)
from pipelines.sources.source import OwnFiles, Source

MAX_CLASSES = 100
_FREE_TEXT_WORDS = 5


@dataclass
class _Reading:
    """The named columns of the table, as they will be stored."""

    columns: list[Column] = field(default_factory=list)
    values: dict[str, list[Value]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def add(self, column: Column, values: Sequence[Value]) -> None:
        self.columns.append(column)
        self.values[column.name] = list(values)


def own_source(toml: Path) -> Source:
    config = read_config(toml)
    named, base = config.columns, toml.absolute().parent
    table = read_table_file(base / config.table.replace("\\", "/"), named.named, config.sheet)
    table, remarks = _without_remarks(table, named)
    reading = _read_columns(table, config)
    if remarks:
        reading.warnings.append(f"Passed over, as they have no label, animal or file: line(s) {list_some(remarks)}.")
    labels = _classes(reading.values[stored_name(named.label)], config, table, toml)
    rows = [dict(zip(reading.values, values, strict=True)) for values in zip(*reading.values.values(), strict=True)]
    wanted = [index for index, row in enumerate(rows) if row[stored_name(named.label)] is not None]
    groups = {column: reading.values[stored_name(column)] for column in named.groups}
    reading.warnings += group_warnings(groups)

    medium: Medium = "table"
    folder = base / config.media.replace("\\", "/")
    files: dict[int, str] = {}
    if named.file:
        cells = [(row.number, cell) for row, cell in zip(table.rows, table.column(named.file), strict=True)]
        medium, found, unused = locate_files(folder, [cells[index] for index in wanted], table.where)
        files = dict(zip(wanted, found, strict=True))
        if unused:
            reading.warnings.append(f"{len(unused):,} file(s) in {folder} are in no labelled row: {list_some(unused)}.")
    if named.start and medium != "audio":
        raise OpenFarmError(f"{toml}: start and end are for calls inside sound recordings. Remove them.")
    times = spans(table, named.start, named.end) if named.start and named.end else [None] * len(rows)
    reading.warnings += span_warnings(table, files, times)

    # Counted among the data rows, so that a title or a blank line changes nothing.
    paths = [files.get(index, f"row {index + 1}") for index in range(len(rows))]
    entries = [_entry(*parts, config) for parts in zip(paths, rows, times, strict=True)]
    if unidentified := sum(isinstance(entry, Record) and entry.side is not None for entry in entries):
        reading.warnings.append(
            f"{unidentified:,} row(s) have no {named.groups[0]}, and go to the split {UNIDENTIFIED}."
        )
    columns = reading.columns + [RECORDING] * bool(named.start)
    return Source(
        contract=own_contract(config, medium, columns, labels, limits=tuple(unplaced_animals(groups))),
        origin=OwnFiles({path: folder / path for path in files.values()}, tuple(reading.warnings)),
        parse=partial(_attach_media, entries, bool(named.start)),
        recipe=config.recipe,
    )


def _without_remarks(table: Table, named: Columns) -> tuple[Table, list[int]]:
    """Totals, units and footnotes are no items. Returns their line numbers too."""
    files = table.column(named.file) if named.file else [""] * len(table.rows)
    rows, remarks = [], []
    for row, label, animal, file in zip(
        table.rows, table.column(named.label), table.column(named.groups[0]), files, strict=True
    ):
        if label or animal or Path(file).suffix.lower() in MEDIA_SUFFIXES:
            rows.append(row)
        else:
            remarks.append(row.number)
    return replace(table, rows=rows), remarks


def _read_columns(table: Table, config: DatasetConfig) -> _Reading:
    named, reading = config.columns, _Reading(warnings=[table.warning] if table.warning else [])
    declared_missing = set(map(normalize, config.missing))

    def cells(column: str) -> list[str]:
        return ["" if normalize(cell) in declared_missing else cell for cell in table.column(column)]

    for column in (named.label, *named.groups):
        refuse_ditto_marks(table, column)
    labels, warnings = unify_spellings(named.label, cells(named.label), preferred=config.labels)
    reading.add(Column(name=stored_name(named.label), role="label"), [label or None for label in labels])
    reading.warnings += warnings
    # "None" may be a pain score, so only the user can say that such a label is no class.
    for label in sorted({label for label in labels if label and normalize(label) in NO_VALUE} - set(config.labels)):
        reading.warnings.append(
            f"The label {label!r} counts as a class. If it means no label, set missing = [{label!r}]."
        )

    for column in named.groups:
        names, warnings = unify_spellings(
            column, ["" if normalize(cell) in NO_VALUE else cell for cell in cells(column)]
        )
        reading.add(Column(name=stored_name(column), role="audit", identity=True), [name or None for name in names])
        reading.warnings += warnings
    for column in (*named.prompt, *named.audit):
        kind, values, warnings = typed(table, column, cells(column))
        reading.warnings += warnings
        is_prose = any(len(str(value).split()) >= _FREE_TEXT_WORDS for value in values)
        stored = Column(name=stored_name(column), role="audit", type=kind, caption=column, free_text=is_prose)
        reading.add(stored.model_copy(update={"role": "prompt"}) if column in named.prompt else stored, values)
    return reading


def _classes(labels: Sequence[Value], config: DatasetConfig, table: Table, toml: Path) -> list[str]:
    classes = sorted({str(label) for label in labels if label is not None})
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise OpenFarmError(
            f"{config.columns.label} in {table.where} has {len(classes):,} different value(s) ({list_some(classes)}), "
            f"and a label needs 2 to {MAX_CLASSES}. Check that this is the label column."
        )
    if strange := [label for label in config.labels if label not in classes]:
        raise OpenFarmError(f"{toml}: no row has {strange[0]!r}, given under [labels]. {suggest(strange[0], classes)}")
    return classes


def _entry(path: str, row: dict[str, Value], span: tuple[float, float] | None, config: DatasetConfig) -> Record | Drop:
    named = config.columns
    if row[stored_name(named.label)] is None:
        return drop(path, "unlabelled")
    if row[stored_name(named.groups[0])] is None:
        groups, side = [UNIDENTIFIED], UNIDENTIFIED
    else:
        groups, side = [f"{name}={row[stored_name(name)]}" for name in named.groups if row[stored_name(name)]], None
    key = json.dumps([groups, *(row[stored_name(name)] for name in named.prompt)])
    return Record(path, tuple(groups), row, span=span, side=side, key=key)


def _attach_media(
    entries: Sequence[Record | Drop], has_spans: bool, members: Sequence[Member]
) -> Iterator[Record | Drop]:
    by_path = {member.name: member for member in members}
    for entry in entries:
        if isinstance(entry, Drop) or not by_path:
            yield entry
            continue
        member = by_path[entry.source_path]
        record = replace(entry, media=member)
        if has_spans:
            # Calls from one recording share its background, whoever made them. Its hash survives renaming.
            recording = member.sha256[:12]
            links = () if record.side else (f"recording={recording}",)
            record = replace(
                record,
                source_path=f"{member.name} at {record.span[0]:g} s" if record.span else member.name,
                groups=(*links, *record.groups),
                values=record.values | {RECORDING.name: recording},
            )
        yield record
