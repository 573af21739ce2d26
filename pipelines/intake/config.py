"""Reads and checks the TOML file that describes a user's dataset."""

import re
import tomllib
from collections import Counter
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, field_validator, model_validator

from data_contracts.catalog import CONTRACTS
from data_contracts.errors import OpenFarmError, describe_invalid, suggest
from data_contracts.releases.manifest import MANIFEST_FILE
from data_contracts.support.stored import Frozen
from data_contracts.tables.grids import cell_text
from data_contracts.tables.table import normalize_header
from pipelines.core.recipe import Recipe
from pipelines.intake.pattern import field_names
from pipelines.origins.addresses import Download
from pipelines.origins.licenses import HUB_LICENSES, hub_name, hyphenated
from pipelines.origins.mendeley import MendeleyDataset
from pipelines.origins.zenodo import ZenodoRecord

TAKEN_NAMES = (*CONTRACTS, "all", "biosses", "mednli", "simpleqa")
_MAX_BYTES = 2**20
_HINTS = {
    r"\\": "Write paths with / in place of \\.",
    r"= *\d+,\d": "Write numbers with a decimal point, as in 0.2.",
    "": 'Put text in straight quotes, as in "clips".',
}

FILE = "file"
"""Names the group column that stands for each row's file, unless the table or the pattern has such a column."""
_ZENODO = re.compile(r"(?:.*zenodo\.(?:org/records?/)?)?([1-9][0-9]{0,11})(?:[/?#].*)?", re.IGNORECASE)
_MENDELEY = re.compile(r"(?:.*(?:datasets|10\.17632)/)?([a-z0-9]{1,40})[/.]([1-9][0-9]{0,3})/?")
_NAME_OR_REPO = re.compile(r"\w[\w.-]*(/[\w.-]+)?(@.*)?", re.ASCII)


def _as_text(value: object) -> object:
    return str(value).strip() if type(value) in (int, str) else value


def _as_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


Text = Annotated[str, BeforeValidator(_as_text)]
OneOrMore = Annotated[tuple[Text, ...], BeforeValidator(_as_list)]
Names = Annotated[OneOrMore, Field(min_length=1)]
Cell = Annotated[str, BeforeValidator(lambda value: value if isinstance(value, list | dict) else cell_text(value))]
Cells = Annotated[tuple[Cell, ...], BeforeValidator(_as_list), Field(min_length=1)]


class Join(Frozen):
    table: Text = Field(min_length=1)
    on: Names
    sheet: Text | None = None


class Columns(Frozen):
    file: Text | None = None
    label: Names
    ordinal: OneOrMore | None = None
    measurement: OneOrMore = ()
    groups: Annotated[tuple[Names, ...], BeforeValidator(_as_list), Field(min_length=1)]
    """Each entry lists the columns that together name one unit, such as the farm and the tag. Most have one."""
    site: Text | None = None
    prompt: OneOrMore = ()
    audit: OneOrMore = ()
    start: Text | None = None
    end: Text | None = None
    channel: Text | None = None

    @cached_property
    def group_names(self) -> list[str]:
        """Return each group's column in the release. That of `["farm", "tag"]` is `farm_tag`."""
        return ["_".join(parts) for parts in self.groups]

    @cached_property
    def group_parts(self) -> list[str]:
        return list(dict.fromkeys(name for parts in self.groups for name in parts))

    @property
    def deciding(self) -> list[str]:
        """Return the columns that say what a row is and whose it is."""
        return list(dict.fromkeys([*self.label, *self.group_parts]))

    @property
    def stored(self) -> list[str]:
        """Return the columns that the release keeps."""
        names = [*self.label, *self.group_names, *self.prompt, *self.audit]
        if self.site and not any(same_column(self.site, name) for name in names):
            names.append(self.site)
        return names

    @model_validator(mode="after")
    def _make_sense_together(self) -> Self:
        one_role = [*self.label, *self.group_names, *self.prompt, *self.audit]
        if not all([*one_role, *self.group_parts]):
            raise ValueError("a column's name is empty")
        # A file or a channel may be held out as a group, or kept for audit, and a site may be anything but a label.
        for names in (
            one_role,
            [*self.label, *self.prompt, self.file, self.start, self.end, self.channel],
            [*self.group_names, self.start, self.end],
            [*self.label, self.site],
        ):
            uses = Counter(normalize_header(name) for name in names if name)
            if twice := [name for name in names if name and uses[normalize_header(name)] > 1]:
                raise ValueError(f"{twice[0]!r} is named twice, and a column has one role")
        for kind, listed in (("ordinal", self.ordinal or ()), ("measurement", self.measurement)):
            for name in listed:
                if not any(same_column(name, label) for label in self.label):
                    raise ValueError(f"{name!r} is under {kind}, so it must be under label too")
        for name in self.measurement:
            if any(same_column(name, other) for other in self.ordinal or ()):
                raise ValueError(f"{name!r} is under both ordinal and measurement. Take it out of one")
        return self


def same_column(one: str | None, other: str | None) -> bool:
    return one is not None and other is not None and normalize_header(one) == normalize_header(other)


class DatasetConfig(Recipe):
    name: Text
    table: OneOrMore = ()
    sheet: Text | None = None
    join: Annotated[tuple[Join, ...], BeforeValidator(_as_list)] = ()
    where: dict[Text, Cells] = Field(default={})
    media: Names = (".",)
    pattern: Text | None = None
    zenodo: Text | None = None
    mendeley: Text | None = None
    downloads: Annotated[tuple[Download, ...], BeforeValidator(_as_list)] = ()
    missing: OneOrMore = ()
    test_share: float | None = Field(default=0.2, ge=0.01, le=0.99)
    test_groups: OneOrMore = ()
    extend: Text = ""
    max_frequency_hz: int = Field(default=8000, ge=100, le=192_000)
    title: Text = ""
    summary: Text = ""
    license: Text = "unknown"
    authors: Text = ""
    citation: Text = ""
    subject: Text = "an animal"
    question: Text = ""
    labels: dict[str, Text | dict[str, Text]] = Field(default={})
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
    def _is_known_to_the_hub(cls, text: str) -> str:
        if (name := hyphenated(text) or "unknown") not in HUB_LICENSES:
            nearest = get_close_matches(hub_name(text), HUB_LICENSES, n=1) or ["cc-by-4.0"]
            raise ValueError(
                f"the Hugging Face Hub knows no licence {text!r}. Give its name there, such as {nearest[0]!r}, "
                "or 'other'"
            )
        return name

    @field_validator("pattern")
    @classmethod
    def _is_well_formed(cls, pattern: str | None) -> str | None:
        try:
            return pattern if pattern and field_names(pattern) else None
        except OpenFarmError as error:
            raise ValueError(str(error).removesuffix(".")) from error

    @model_validator(mode="after")
    def _says_where_the_rows_are(self) -> Self:
        if not all(self.table) or not (self.table or self.pattern):
            raise ValueError("give a table, or a pattern that reads the columns from the files' paths")
        if len(origins := [key for key in ("zenodo", "mendeley", "downloads") if getattr(self, key)]) > 1:
            raise ValueError(f"give {origins[0]} or {origins[1]}, not both")
        names = Counter(file.file_name.casefold() for file in self.downloads)
        if twice := [name for name, count in names.items() if count > 1]:
            raise ValueError(f'two downloads are called {twice[0]}. Give one another name, as in name = "2/{twice[0]}"')
        if self.zenodo and re.search(r"sandbox\.zenodo|10\.5072/", self.zenodo, re.IGNORECASE):
            raise ValueError(
                "zenodo names a record of Zenodo's sandbox, whose numbers are not those of the real site. Publish it "
                "on zenodo.org, or download its files and leave zenodo out"
            )
        if self.zenodo and not _ZENODO.fullmatch(self.zenodo):
            raise ValueError("zenodo is a record's number, as in zenodo = 4008297")
        if self.mendeley and not _MENDELEY.fullmatch(self.mendeley):
            raise ValueError('mendeley is a dataset\'s id and version, as in mendeley = "t8rtzcgwxm/3"')
        return self

    @model_validator(mode="after")
    def _places_calls_or_frames(self) -> Self:
        named = self.columns
        if self.video == "frame" and (named.end or named.channel or not named.start):
            raise ValueError('with video = "frame", name the column start, and neither end nor channel')
        if self.video != "frame" and bool(named.start) != bool(named.end):
            raise ValueError(
                'start and end go together. For the picture that a video shows at start, set video = "frame"'
            )
        return self

    @property
    def all_tables(self) -> tuple[str, ...]:
        return (*self.table, *(join.table for join in self.join))

    @cached_property
    def join_keys(self) -> list[str]:
        return [name for join in self.join for name in join.on]

    @cached_property
    def columns_to_read(self) -> list[str]:
        """Return the columns to take from the tables and paths. The labels come first, and then the groups."""
        named = self.columns
        others = named.stored[len(named.label) + len(named.groups) :]
        return list(dict.fromkeys([*named.deciding, *others, *self.join_keys, *self.where]))

    @property
    def record(self) -> ZenodoRecord | MendeleyDataset | None:
        if zenodo := _ZENODO.fullmatch(self.zenodo or ""):
            return ZenodoRecord(int(zenodo[1]))
        mendeley = _MENDELEY.fullmatch(self.mendeley or "")
        return MendeleyDataset(mendeley[1], int(mendeley[2])) if mendeley else None

    @property
    def recipe(self) -> Recipe:
        recipe = Recipe.model_validate(self.model_dump(include=set(Recipe.model_fields)))
        return recipe.changed({"test_share": None}) if self.test_groups else recipe

    def release_to_extend(self, base: Path) -> str:
        """Return `extend` in the form that --extend takes. A folder counts from `base`."""
        path = self.extend.replace("\\", "/")
        # A folder named like the dataset is more likely to hold its source files.
        is_name = _NAME_OR_REPO.fullmatch(self.extend) and not (base / path / MANIFEST_FILE).is_file()
        return self.extend if is_name or not path or path.startswith("~/") else str(base / path)


def read_config(path: Path) -> DatasetConfig:
    if not path.is_file():
        raise OpenFarmError(f"There is no file {path}. `python -m pipelines init` drafts one.")
    if path.stat().st_size > _MAX_BYTES:
        raise OpenFarmError(f"{path} is over 1 MiB, so it is hardly a dataset's description. Check the path.")
    try:
        text = path.read_text("utf-8-sig")
        fields = tomllib.loads(text.replace("\u00a0", " "))
    except UnicodeDecodeError as error:
        raise OpenFarmError(f"{path} is not UTF-8, as a TOML file must be. Save it again as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = next(hint for mistake, hint in _HINTS.items() if re.search(mistake, text))
        raise OpenFarmError(f"{path} is not valid TOML: {error}. {hint}") from error
    fields = _known_keys(fields, DatasetConfig, path)
    if isinstance(columns := fields.get("columns"), dict):
        columns = fields["columns"] = _known_keys(columns, Columns, path)
        if blank := [key for key in ("label", "groups") if not columns.get(key)]:
            origin = "the table's header" if fields.get("table") else "the pattern's fields"
            hint = " The first group is the animal." if "groups" in blank else ""
            raise OpenFarmError(f"{path}: fill in {' and '.join(blank)} under [columns], from {origin}.{hint}")
    if isinstance(labels := fields.get("labels"), dict):
        for key in labels.keys() & DatasetConfig.model_fields.keys():
            if not isinstance(labels[key], str | dict):
                raise OpenFarmError(f"{path}: {key} stands under [labels]. Move it above the first line in brackets.")
    try:
        return DatasetConfig.model_validate(fields)
    except ValidationError as error:
        raise OpenFarmError(f"{path} is not right: {describe_invalid(error)}. Mend it and build again.") from error


def _known_keys(fields: dict[str, object], model: type[BaseModel], path: Path) -> dict[str, object]:
    known: dict[str, object] = {}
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
