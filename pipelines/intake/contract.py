"""The contract of a user's dataset."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

from data_contracts.columns import IMAGE_COLUMNS, ROW_COLUMNS, audio_columns
from data_contracts.contract import UNIDENTIFIED, Column, Contract, Credit, Medium, TaskSpec
from pipelines.intake.config import Columns, DatasetConfig, same_column
from pipelines.intake.label_kinds import Label

RECORDING = Column(name="recording", role="audit", identity=True, description="The recording that the call is from")
_MEDIA_COLUMNS: Mapping[Medium, tuple[Column, ...]] = {"audio": audio_columns(), "image": IMAGE_COLUMNS, "table": ()}
_RESERVED = {column.name for column in (*ROW_COLUMNS, *audio_columns(), *IMAGE_COLUMNS, RECORDING)}
_MAX_NAME_LENGTH = 64


def stored_names(named: Columns) -> dict[str, str]:
    """The user's name for each column, unless the pipeline writes one of that name."""
    names = {}
    for column in named.stored:
        name = column
        while name in _RESERVED or (name != column and name in named.stored):
            name = f"table_{name}"
        names[column] = name
    return names


def plain_name(text: str) -> str:
    unaccented = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return re.sub("[^a-z0-9]+", "_", unaccented.lower()).strip("_")


def own_tasks(config: DatasetConfig, labels: Sequence[Label], bands: Mapping[str, str]) -> tuple[TaskSpec, ...]:
    """`bands` are those of the first label, on which the rows are split and balanced."""
    tasks: list[TaskSpec] = []
    for number, label in enumerate(labels, 1):
        name = f"{config.name}_{plain_name(label.column) or number}"[:_MAX_NAME_LENGTH] if tasks else config.name
        if name in [task.name for task in tasks]:
            name = f"{name[: _MAX_NAME_LENGTH - 4]}_{number}"
        tasks.append(
            TaskSpec(
                name=name,
                label_column=stored_names(config.columns)[label.column],
                labels=tuple(label.classes),
                meanings=label.meanings,
                question=(not tasks and config.question) or f"What is the {label.column}?",
                ordinal=config.columns.is_ordinal(label.column),
                bands={} if tasks else dict(bands),
            )
        )
    return tuple(tasks)


def own_contract(
    config: DatasetConfig,
    medium: Medium,
    columns: Sequence[Column],
    tasks: tuple[TaskSpec, ...],
    limits: tuple[str, ...] = (),
) -> Contract:
    named, record = config.columns, config.record
    units = " or ".join(named.groups)
    held_out = [
        f"No {units} is on both sides.",
        *["Nor is any recording."] * (RECORDING in columns),
        *["The test side was chosen by name, and not by the solver."] * bool(config.test_groups),
    ]
    return Contract(
        name=config.name,
        title=config.title or config.name,
        summary=config.summary or f"Rows labelled by {' and '.join(named.label)}, with each {units} held out.",
        medium=medium,
        subject=config.subject,
        group_unit=units,
        held_out=" ".join(held_out),
        site=next((name for column, name in stored_names(named).items() if same_column(column, named.site)), None),
        max_frequency_hz=config.max_frequency_hz,
        extra_splits={UNIDENTIFIED: f"Rows with no {named.groups[0]}, whose animals may also be in the other splits."},
        columns=(*ROW_COLUMNS, *columns, *_MEDIA_COLUMNS[medium]),
        tasks=tasks,
        credit=Credit(
            license=config.license, authors=config.authors, citation=config.citation, url=record.page if record else ""
        ),
        limits=limits,
    )


def contract_before_download(config: DatasetConfig) -> Contract:
    """What the TOML file alone tells. It has no classes, and takes the media for sounds, which have every setting."""
    named = config.columns
    columns = [
        Column(name=name, role="label" if column in named.label else "audit")
        for column, name in stored_names(named).items()
    ]
    labels = [Label(column, [], [], {}, []) for column in named.label]
    return own_contract(config, "audio", columns, own_tasks(config, labels, {}))
