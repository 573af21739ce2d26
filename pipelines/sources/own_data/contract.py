"""The contract of a user's dataset."""

from collections.abc import Mapping, Sequence

from data_contracts.columns import IMAGE_COLUMNS, ROW_COLUMNS, audio_columns
from data_contracts.contract import UNIDENTIFIED, Column, Contract, Credit, Medium, TaskSpec
from pipelines.sources.own_data.config import DatasetConfig

RECORDING = Column(name="recording", role="audit", identity=True, description="The recording that the call is from")
_MEDIA_COLUMNS: Mapping[Medium, tuple[Column, ...]] = {"audio": audio_columns(), "image": IMAGE_COLUMNS, "table": ()}
_RESERVED = {column.name for column in (*ROW_COLUMNS, *audio_columns(), *IMAGE_COLUMNS, RECORDING)}


def stored_name(column: str) -> str:
    """The user's name for a column, unless the pipeline writes one of that name."""
    return f"table_{column}" if column in _RESERVED else column


def own_contract(
    config: DatasetConfig, medium: Medium, columns: Sequence[Column], labels: Sequence[str], limits: tuple[str, ...]
) -> Contract:
    named = config.columns
    units = " or ".join(named.groups)
    return Contract(
        name=config.name,
        title=config.title or config.name,
        summary=config.summary or f"Rows labelled by {named.label}, with each {units} held out.",
        medium=medium,
        subject=config.subject,
        group_unit=units,
        held_out=f"No {units} is on both sides." + (" Nor is any recording." if named.start else ""),
        max_frequency_hz=config.max_frequency_hz,
        extra_splits={UNIDENTIFIED: f"Rows with no {named.groups[0]}, whose animals may also be in the other splits."},
        columns=(*ROW_COLUMNS, *columns, *_MEDIA_COLUMNS[medium]),
        tasks=(
            TaskSpec(
                name=config.name,
                label_column=stored_name(named.label),
                labels=tuple(labels),
                meanings=config.labels,
                question=config.question or f"What is the {named.label}?",
            ),
        ),
        credit=Credit(license=config.license, authors=config.authors, citation=config.citation),
        limits=limits,
    )
