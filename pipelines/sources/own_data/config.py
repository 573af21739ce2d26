"""The TOML file that describes a dataset."""

import re
import tomllib
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, field_validator, model_validator

from data_contracts.catalog import CONTRACTS
from data_contracts.errors import OpenFarmError, describe_invalid, suggest
from data_contracts.support.files import decode_text
from data_contracts.support.stored import Frozen
from data_contracts.tables.table import normalize_header
from pipelines.core.recipe import Recipe

TAKEN_NAMES = (*CONTRACTS, "all", "biosses", "mednli", "simpleqa")
_MAX_BYTES = 2**20
_HINTS = {
    r"\\": "Write paths with / in place of \\.",
    r"= *\d+,\d": "Write numbers with a decimal point, as in 0.2.",
    "": 'Put text in straight quotes, as in "clips".',
}

Text = Annotated[str, BeforeValidator(lambda value: value.strip() if isinstance(value, str) else value)]
OneOrMore = Annotated[tuple[Text, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class Columns(Frozen):
    file: Text | None = None
    label: Text = Field(min_length=1)
    groups: OneOrMore = Field(min_length=1)
    prompt: OneOrMore = ()
    audit: OneOrMore = ()
    start: Text | None = None
    end: Text | None = None

    @property
    def named(self) -> list[str]:
        return [
            name
            for name in (self.file, self.label, *self.groups, *self.prompt, *self.audit, self.start, self.end)
            if name
        ]

    @model_validator(mode="after")
    def _make_sense_together(self) -> Self:
        uses = Counter(map(normalize_header, self.named))
        if twice := [name for name in self.named if uses[normalize_header(name)] > 1]:
            raise ValueError(f"{twice[0]!r} is named twice, and a column has one role")
        if not all([*self.groups, *self.prompt, *self.audit]):
            raise ValueError("a column's name is empty")
        if bool(self.start) != bool(self.end) or (self.start and not self.file):
            raise ValueError("start and end go together, and with file")
        if not (self.file or self.prompt):
            raise ValueError("a model needs something to go on: name a file column, or prompt columns")
        return self


class DatasetConfig(Recipe):
    name: Text
    table: Text
    sheet: Text | None = None
    media: Text = "."
    missing: OneOrMore = ()
    test_share: float | None = Field(default=0.2, ge=0.01, le=0.99)
    max_frequency_hz: int = Field(default=8000, ge=100, le=192_000)
    title: Text = ""
    summary: Text = ""
    license: Text = "unknown"
    authors: Text = ""
    citation: Text = ""
    subject: Text = "an animal"
    question: Text = ""
    labels: dict[str, Text] = Field(default={})
    columns: Columns

    @field_validator("name")
    @classmethod
    def _is_a_free_plain_name(cls, name: str) -> str:
        if not re.fullmatch("[a-z][a-z0-9_]{0,63}", name):
            raise ValueError("use lower-case letters, digits and _, starting with a letter, as in goat_calls")
        if name in TAKEN_NAMES:
            raise ValueError(f"{name} is taken by a built-in dataset")
        return name

    @field_validator("license")
    @classmethod
    def _as_the_hub_spells_it(cls, text: str) -> str:
        return "-".join(text.lower().split()) or "unknown"

    @property
    def recipe(self) -> Recipe:
        return Recipe.model_validate(self.model_dump(include=set(Recipe.model_fields)))


def read_config(path: Path) -> DatasetConfig:
    if not path.is_file():
        raise OpenFarmError(f"There is no file {path}. `python -m pipelines init TABLE` drafts one.")
    if path.stat().st_size > _MAX_BYTES:
        raise OpenFarmError(f"{path} is over 1 MiB, so it is hardly a dataset's description. Check the path.")
    text, _ = decode_text(path.read_bytes(), path)
    try:
        fields = tomllib.loads(text.replace("\u00a0", " "))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = next(hint for mistake, hint in _HINTS.items() if re.search(mistake, text))
        raise OpenFarmError(f"{path} is not valid TOML: {error}. {hint}") from error
    fields = _known_keys(fields, DatasetConfig, path)
    if isinstance(fields.get("columns"), dict):
        columns = fields["columns"] = _known_keys(fields["columns"], Columns, path)
        if blank := [key for key in ("label", "groups") if not columns.get(key)]:
            raise OpenFarmError(f"{path}: fill in {' and '.join(blank)} under [columns], from the table's header.")
    if isinstance(labels := fields.get("labels"), dict):
        for key in labels.keys() & DatasetConfig.model_fields.keys():
            if not isinstance(labels[key], str):
                raise OpenFarmError(f"{path}: {key} stands under [labels]. Move it above the first line in brackets.")
    try:
        return DatasetConfig.model_validate(fields)
    except ValidationError as error:
        raise OpenFarmError(f"{path} is not right: {describe_invalid(error)}. Mend it and build again.") from error


def _known_keys(fields: dict[str, Any], model: type[BaseModel], path: Path) -> dict[str, Any]:
    known: dict[str, Any] = {}
    for spelt, value in fields.items():
        key = spelt.lower().replace("-", "_").replace("licence", "license")
        if key in known:
            raise OpenFarmError(f"{path} gives {key} twice. Remove one.")
        if key in model.model_fields:
            known[key] = value
        elif key in DatasetConfig.model_fields:
            raise OpenFarmError(f"{path}: {key} stands under [columns]. Move it above the first line in brackets.")
        elif key in Columns.model_fields:
            raise OpenFarmError(f"{path}: {key} belongs under [columns]. Move it there.")
        else:
            raise OpenFarmError(f"{path}: {spelt!r} is not a setting. {suggest(key, model.model_fields)}")
    return known
