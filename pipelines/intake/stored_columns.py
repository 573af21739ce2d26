"""The columns that a release keeps of the user's rows, with their roles and values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from data_contracts.contract import Column, Value
from data_contracts.errors import OpenFarmError
from data_contracts.tables.spelling import NO_VALUE, normalize
from pipelines.intake.cell_values import typed, unify_spellings
from pipelines.intake.config import DatasetConfig, same_column
from pipelines.intake.contract import stored_names
from pipelines.intake.gathering import GatheredRows
from pipelines.intake.group_checks import refuse_ditto_marks, refuse_rewritten_ids
from pipelines.intake.label_kinds import Label, read_labels

_FREE_TEXT_WORDS = 5
_FREE_TEXT_NAME = re.compile(r"note|nota\b|notas|notiz|[ck]omm?ent|remar[kq]|merkung|opmerking|memo|observa|descri")


@dataclass
class StoredColumns:
    labels: list[Label]
    columns: list[Column] = field(default_factory=list)
    values: dict[str, Sequence[Value]] = field(default_factory=dict)
    """By the user's name for the column."""
    warnings: list[str] = field(default_factory=list)


def read_columns(found: GatheredRows, config: DatasetConfig, toml: object) -> StoredColumns:
    named, table = config.columns, found.table
    names, declared_missing = stored_names(named), set(map(normalize, config.missing))

    def cells(column: str) -> list[str]:
        return ["" if normalize(cell) in declared_missing else cell for cell in table.column(column)]

    def ids(column: str) -> list[Value]:
        texts = ["" if normalize(cell) in NO_VALUE else cell for cell in cells(column)]
        if column not in found.file_columns and column not in found.from_paths:
            texts = _without_point_zero(texts)
            if column in named.groups:
                refuse_rewritten_ids(table, column, texts)
        texts, warnings = unify_spellings(column, texts)
        stored.warnings += warnings
        return [text or None for text in texts]

    for column in (*named.label, *named.groups):
        refuse_ditto_marks(table, column)
    if all(row.is_point for row in found.rows):
        raise OpenFarmError(
            f"Every row of {found.where} starts and ends at the same time, so it marks a point and no stretch of "
            "sound. Give each call a length, or check that the times were not rounded."
        )
    # A point marks no sound, so its text is no class.
    label_cells = {
        column: ["" if row.is_point else cell for row, cell in zip(found.rows, cells(column), strict=True)]
        for column in named.label
    }
    stored = StoredColumns(read_labels(config, label_cells, found.where, toml))
    for label in stored.labels:
        stored.columns.append(Column(name=names[label.column], role="label"))
        stored.values[label.column] = label.values
        stored.warnings += label.warnings
    for column in named.groups:
        stored.columns.append(Column(name=names[column], role="audit", identity=True))
        stored.values[column] = ids(column)
    for column in named.stored[len(stored.columns) :]:
        is_site = same_column(column, named.site)
        kind, values, warnings = ("string", ids(column), []) if is_site else typed(table, column, cells(column))
        is_prose = _is_free_text(column, values)
        role = "prompt" if column in named.prompt else "audit"
        fields = {"name": names[column], "role": role, "type": kind, "caption": column, "free_text": is_prose}
        stored.columns.append(Column.model_validate(fields))
        stored.values[column] = values
        stored.warnings += warnings
    return stored


def _is_free_text(column: str, values: Sequence[Value]) -> bool:
    """Under a name such as Notes, one word is enough to name a person."""
    least = 1 if _FREE_TEXT_NAME.search(column.casefold()) else _FREE_TEXT_WORDS
    return any(isinstance(value, str) and len(value.split()) >= least for value in values)


def _without_point_zero(ids: list[str]) -> list[str]:
    """pandas writes every whole number of a column as 7.0 if one cell is blank. Nothing is lost by that."""
    if all(re.fullmatch(r"([0-9]{1,15}[.,]0+)?", text) for text in ids):
        return [re.sub("[.,]0+", "", text) for text in ids]
    return ids
