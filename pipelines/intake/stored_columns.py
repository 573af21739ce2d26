"""Reads the values of the columns that a release keeps, and gives each column its role and type."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from data_contracts.contract import Column, Value
from data_contracts.errors import OpenFarmError, suggest
from data_contracts.tables.cell_values import typed_values, unify_spellings, without_point_zero
from data_contracts.tables.spelling import NO_VALUE, normalize
from pipelines.intake.config import DatasetConfig, same_column
from pipelines.intake.contract import empty_label, stored_names
from pipelines.intake.dataset_rows import GatheredRows
from pipelines.intake.group_checks import refuse_ditto_marks, refuse_rewritten_ids
from pipelines.intake.label_kinds import LabelColumn, class_key

_FREE_TEXT_WORDS = 5
_FREE_TEXT_NAME = re.compile(r"note|nota\b|notas|notiz|[ck]omm?ent|remar[kq]|merkung|opmerking|memo|observa|descri")


@dataclass
class StoredColumns:
    labels: list[LabelColumn]
    columns: list[Column] = field(default_factory=list)
    values: dict[str, Sequence[Value]] = field(default_factory=dict)
    """Holds each column's values, under the name that the TOML file gives the column."""
    warnings: list[str] = field(default_factory=list)


def read_columns(found: GatheredRows, config: DatasetConfig, toml: Path) -> StoredColumns:
    named = config.columns
    names, missing = stored_names(named), set(map(normalize, config.missing))

    def cells(column: str) -> list[str]:
        """Return a column's cells. An unused row gives only its groups."""
        rows, is_group = zip(found.rows, found.column(column), strict=True), column in named.group_parts
        return [cell if (row.is_used or is_group) and normalize(cell) not in missing else "" for row, cell in rows]

    @cache
    def ids(column: str) -> list[Value]:
        texts = ["" if normalize(cell) in NO_VALUE else cell for cell in cells(column)]
        if column not in found.file_columns and column not in found.from_paths:
            texts = without_point_zero(texts)
            if column in named.group_parts:
                refuse_rewritten_ids(found.table_of(column), column, texts)
        texts, warnings = unify_spellings(column, texts)
        stored.warnings += warnings
        return [text or None for text in texts]

    for column in named.deciding:
        refuse_ditto_marks(found.table_of(column), column, found.column(column))
    if all(row.is_point for row in found.rows if row.is_used):
        raise OpenFarmError(
            f"Every row of {found.where} starts and ends at the same time, so it marks a point and no stretch of "
            "sound. Give each call a length, or check that the times were not rounded."
        )
    stored = StoredColumns(_read_labels(found, config, toml))
    for label in stored.labels:
        stored.columns.append(Column(name=names[label.column], role="label", type=label.stored_type))
        stored.values[label.column] = label.stored_values()
        stored.warnings += label.warnings
    for column, parts in zip(named.group_names, named.groups, strict=True):
        stored.columns.append(Column(name=names[column], role="audit", identity=True))
        stored.values[column] = [
            "/".join(map(str, unit)) if all(unit) else None for unit in zip(*map(ids, parts), strict=True)
        ]
    for column in named.stored[len(stored.columns) :]:
        is_site, table = same_column(column, named.site), found.table_of(column)
        kind, values, warnings = ("string", ids(column), []) if is_site else typed_values(table, column, cells(column))
        is_prose = _is_free_text(column, values)
        role = "prompt" if column in named.prompt else "audit"
        fields = {"name": names[column], "role": role, "type": kind, "caption": column, "free_text": is_prose}
        stored.columns.append(Column.model_validate(fields))
        stored.values[column] = values
        stored.warnings += warnings
    return stored


def _read_labels(found: GatheredRows, config: DatasetConfig, toml: Path) -> list[LabelColumn]:
    """Read the label columns. A meaning under [labels] goes to the first label that has such a class."""
    columns = config.columns.label
    shared = {name: text for name, text in config.labels.items() if isinstance(text, str)}
    by_label = {name: texts for name, texts in config.labels.items() if isinstance(texts, dict)}
    if strange := [name for name in by_label if not any(same_column(name, column) for column in columns)]:
        raise OpenFarmError(f"{toml}: [labels.{strange[0]}] is for no label column. {suggest(strange[0], columns)}")
    missing = set(map(class_key, config.missing))
    # A point marks no sound, and a row without the first label is dropped, so neither gives a class.
    has_label = [row.is_used and not row.is_point for row in found.rows]
    labels: list[LabelColumn] = []
    for column in columns:
        cells = found.column(column)
        blanks = {cell for cell in set(cells) if class_key(cell) in missing}
        cells = [cell if keep and cell not in blanks else "" for cell, keep in zip(cells, has_label, strict=True)]
        given = next((texts for name, texts in by_label.items() if same_column(name, column)), {})
        label = empty_label(config.columns, column)
        label.read(cells, given or shared, found.table_of(column))
        labels.append(label)
        has_label = [value is not None for value in labels[0].values]
        known = missing | set(map(class_key, label.classes))
        _refuse_meanings([name for name in given if class_key(name) not in known], [label], toml)
        if not given:
            shared = {name: text for name, text in shared.items() if class_key(name) not in known}
    _refuse_meanings(list(shared), labels, toml)
    return labels


def _refuse_meanings(unused: Sequence[str], labels: Sequence[LabelColumn], toml: Path) -> None:
    if unused:
        classes = [name for label in labels for name in label.classes]
        raise OpenFarmError(f"{toml}: no row has {unused[0]!r}, given under [labels]. {suggest(unused[0], classes)}")


def _is_free_text(column: str, values: Sequence[Value]) -> bool:
    """Return whether a column holds prose, which may name people. Under a name such as Notes, one word is enough."""
    least = 1 if _FREE_TEXT_NAME.search(column.casefold()) else _FREE_TEXT_WORDS
    return any(isinstance(value, str) and len(value.split()) >= least for value in values)
