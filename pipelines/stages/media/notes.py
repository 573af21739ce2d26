"""What a worker tells the stage about a file. It is cached among the row's values, and is no column."""

from collections.abc import Mapping

from pydantic import BaseModel

from data_contracts.contract import Value
from data_contracts.media.deep_images import Scale

_KEY = "notes"


class Notes(BaseModel):
    findings: list[str] = []
    """Names of `Finding`."""
    own_scale: Scale | None = None
    fingerprint: str = ""
    is_flat: bool = False

    def as_values(self) -> dict[str, Value]:
        return {_KEY: self.model_dump_json(exclude_defaults=True)}


def split_notes(values: Mapping[str, Value]) -> tuple[dict[str, Value], Notes]:
    columns = dict(values)
    return columns, Notes.model_validate_json(str(columns.pop(_KEY, "{}")))
