"""Writes the JSON files that users keep, always with the same bytes, and checks their format version on reading."""

import json
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from data_contracts.errors import OpenFarmError, describe_invalid

Document = TypeVar("Document", bound=BaseModel)


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


def to_json(document: BaseModel) -> bytes:
    fields = document.model_dump(mode="json", exclude_none=True)
    return (json.dumps(fields, indent=1, sort_keys=True, ensure_ascii=False) + "\n").encode()


def from_json(model: type[Document], data: bytes, where: object, remedy: str) -> Document:
    """Parse `data`, or say what is wrong with the file at `where` and what to do about it."""
    try:
        fields = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise OpenFarmError(f"{where} is not valid JSON ({error}). {remedy}") from error
    version = fields.get("format_version") if isinstance(fields, dict) else None
    if not isinstance(version, int):
        raise OpenFarmError(f"{where} has no format_version. {remedy}")
    supported = model.model_fields["format_version"].default
    if version > supported:
        raise OpenFarmError(
            f"{where} has format version {version}, and this program reads up to {supported}. Upgrade openfarm-bench."
        )
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise OpenFarmError(f"{where} is damaged ({describe_invalid(error)}). {remedy}") from error
