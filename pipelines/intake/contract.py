"""Makes the contract of a user's dataset from its TOML file and its labels."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

from data_contracts.columns import IMAGE_COLUMNS, ROW_COLUMNS, audio_columns
from data_contracts.contract import UNIDENTIFIED, Column, Contract, Credit, Medium, TaskSpec
from data_contracts.errors import list_some
from pipelines.intake.config import Columns, DatasetConfig, same_column
from pipelines.intake.label_kinds import Classes, LabelColumn, OrderedScores
from pipelines.intake.measurements import Measurement

RECORDING = Column(name="recording", role="audit", identity=True, description="The recording that the call is from")
VIDEO = RECORDING.model_copy(update={"description": "The video that the frame is from"})
_MEDIA_COLUMNS: Mapping[Medium, tuple[Column, ...]] = {"audio": audio_columns(), "image": IMAGE_COLUMNS, "table": ()}
_RESERVED = {column.name for column in (*ROW_COLUMNS, *audio_columns(), *IMAGE_COLUMNS, RECORDING)}
_MAX_NAME_LENGTH = 64


def stored_names(named: Columns) -> dict[str, str]:
    """Return each column's name in the release: the user's, with `table_` in front if that name is reserved."""
    names = {}
    for column in named.stored:
        name = column
        while name in _RESERVED or (name != column and name in named.stored):
            name = f"table_{name}"
        names[column] = name
    return names


def plain_name(text: str) -> str:
    """Return the text in lower-case ASCII letters, digits and underscores."""
    unaccented = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return re.sub("[^a-z0-9]+", "_", unaccented.lower()).strip("_")


def empty_label(named: Columns, column: str) -> LabelColumn:
    """Return a label, not yet read, of the kind that the TOML file gives the column."""
    for kind, listed in ((Measurement, named.measurement), (OrderedScores, named.ordinal or ())):
        if any(same_column(column, name) for name in listed):
            return kind(column)
    return Classes(column, warn_of_numbers=named.ordinal is None)


def make_tasks(config: DatasetConfig, labels: Sequence[LabelColumn], bands: dict[str, str]) -> tuple[TaskSpec, ...]:
    """Return a task for each label. `bands` belong to the first label, on which the rows are split and balanced."""
    tasks: list[TaskSpec] = []
    for number, label in enumerate(labels, 1):
        is_main = number == 1
        name = config.name if is_main else f"{config.name}_{plain_name(label.column) or number}"[:_MAX_NAME_LENGTH]
        if name in [task.name for task in tasks]:
            name = f"{name[: _MAX_NAME_LENGTH - 4]}_{number}"
        task = TaskSpec(
            name=name,
            label_column=stored_names(config.columns)[label.column],
            labels=tuple(label.classes),
            meanings=label.meanings,
            question=config.question if is_main and config.question else f"What is the {label.column}?",
            bands=bands if is_main else {},
        )
        tasks.append(task.model_copy(update=label.task_fields))
    return tuple(tasks)


def make_contract(
    config: DatasetConfig,
    medium: Medium,
    columns: Sequence[Column],
    tasks: tuple[TaskSpec, ...],
    limits: tuple[str, ...] = (),
    test_sites: Sequence[str] = (),
) -> Contract:
    named, record = config.columns, config.record
    units = " or ".join(named.group_names)
    held_out = f"No {units} is on both sides."
    if RECORDING in columns:
        held_out += " Nor is any recording."
    if VIDEO in columns:
        held_out += " Nor is any video."
    if test_sites:
        held_out += f" The test side was chosen by site, and not by the solver: {named.site} {list_some(test_sites)}."
    elif config.test_groups:
        held_out += " The test side was chosen by name, and not by the solver."
    return Contract(
        name=config.name,
        title=config.title or config.name,
        summary=config.summary or f"Rows labelled by {' and '.join(named.label)}, with each {units} held out.",
        medium=medium,
        subject=config.subject,
        group_unit=units,
        held_out=held_out,
        site=next((name for column, name in stored_names(named).items() if same_column(column, named.site)), None),
        max_frequency_hz=config.max_frequency_hz,
        extra_splits={
            UNIDENTIFIED: f"Rows with no {named.group_names[0]}, whose animals may also be in the other splits."
        },
        columns=(*ROW_COLUMNS, *columns, *_MEDIA_COLUMNS[medium]),
        tasks=tasks,
        credit=Credit(
            license=config.license, authors=config.authors, citation=config.citation, url=record.page if record else ""
        ),
        limits=limits,
    )


def contract_before_download(config: DatasetConfig) -> Contract:
    """Return a contract from the TOML file alone. It has no classes, and assumes sound, which has every setting."""
    named = config.columns
    columns = [
        Column(name=name, role="label" if column in named.label else "audit")
        for column, name in stored_names(named).items()
    ]
    labels = [empty_label(named, column) for column in named.label]
    return make_contract(config, "audio", columns, make_tasks(config, labels, {}))
