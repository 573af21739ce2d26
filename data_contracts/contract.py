"""Defines a dataset's contract, which declares its columns and their roles, its tasks, and what is held out.

The leakage checks, the card and the prompts all read this one declaration, and every release carries a copy.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from data_contracts.support.stored import Frozen

Role = Literal["id", "group", "fold", "label", "media", "prompt", "audit"]
ColumnType = Literal["string", "int", "float", "bool", "audio", "image"]
Medium = Literal["audio", "image", "table"]
Value = str | int | float | bool | None
# Names become folder and file names.
Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,63}$")]

MAIN_SPLITS = ("train", "test", "train_raw", "test_raw")
UNIDENTIFIED = "unidentified"


def side_of(split: str) -> str:
    """Return `train` or `test` for a split of that side, raw or balanced, and the name itself for an extra split."""
    return split.removesuffix("_raw") if split in MAIN_SPLITS else split


def raw_split_of(side: str) -> str:
    """Return the name of the split that holds all the rows of a side."""
    return f"{side}_raw" if side in ("train", "test") else side


class Column(Frozen):
    name: str
    role: Role
    type: ColumnType = "string"
    description: str = ""
    caption: str | None = Field(default=None, description="How a prompt names the column, if not by its name")
    identity: bool = Field(default=False, description="Names an animal or its home, so no value may be on two sides")
    on_request: bool = Field(default=False, description="Shown to a model only if the user asks for it")
    free_text: bool = Field(default=False, description="May name people, so read it before publishing")


class TaskSpec(Frozen):
    name: Name
    label_column: str
    labels: tuple[str, ...] = Field(description="The answers that a model chooses from, or a measurement's ranges")
    question: str
    meanings: dict[str, str] = Field(default={}, description="A few words on each label")
    stored_as: dict[str, str] = Field(default={}, description="Stored value to label, where they differ")
    withheld: tuple[str, ...] = Field(default=(), description="Prompt columns that would give this label away")
    ordinal: bool = False
    bands: dict[str, str] = Field(default={}, description="Each ordered score's band, if bands are what is balanced")
    cuts: tuple[float, ...] | None = Field(
        default=None, description="For a measurement: the quantiles between its ranges"
    )

    @property
    def is_measurement(self) -> bool:
        return self.cuts is not None

    @property
    def classes(self) -> tuple[str, ...]:
        """Return what must be on both sides, and is balanced: the labels, or their bands if they have any."""
        return tuple(dict.fromkeys(map(self._class, self.labels)))

    def class_of(self, row: Mapping[str, Value]) -> str | None:
        label = self.label_of(row)
        return label and self._class(label)

    def _class(self, label: str) -> str:
        # All of a measurement's rows count as one class, so balancing leaves none of them out.
        return self.label_column if self.is_measurement else self.bands.get(label, label)

    def value_of(self, row: Mapping[str, Value]) -> str | None:
        """Return the right answer for a row: its label, or a measurement's exact value."""
        value = row.get(self.label_column)
        if value is None or value == "":
            return None
        return self.stored_as.get(str(value), str(value))

    def label_of(self, row: Mapping[str, Value]) -> str | None:
        """Return the one of `labels` that a row is counted under. For a measurement, that is its range."""
        value = self.value_of(row)
        return value if value is None or self.cuts is None else self.labels[bisect_right(self.cuts, float(value))]


class Credit(Frozen):
    license: str
    license_note: str | None = Field(default=None, description="Why that licence, where it is in doubt")
    authors: str = ""
    citation: str = ""
    url: str = ""


class Contract(Frozen):
    name: Name
    title: str
    summary: str
    medium: Medium
    subject: str = Field(default="an animal", description="Whose call, face or record a row is")
    group_unit: str = Field(description="What one group is, as a noun")
    held_out: str = Field(description="What the test side shares with the training side, and what it does not")
    columns: tuple[Column, ...]
    tasks: tuple[TaskSpec, ...] = Field(min_length=1, description="The first has the main label")
    balance_within: str | None = Field(default=None, description="Balance the main label in each value of this column")
    equal_blocks: bool = Field(default=False, description="Also give each of those values the same number of rows")
    site: str | None = Field(default=None, description="The column of where, or with whose equipment, a row was made")
    extra_splits: dict[Name, str] = Field(default={}, description="What each further split holds")
    max_frequency_hz: int = Field(default=8000, gt=0, description="The top of every spectrogram, at any sample rate")
    credit: Credit
    limits: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _columns_exist_in_their_roles(self) -> Self:
        roles = {column.name: column.role for column in self.columns}
        if len(roles) < len(self.columns):
            raise ValueError("a column is declared twice")
        required = {"id": "id", "group_id": "group", "source_path": "audit"}
        if self.medium != "table":
            required[self.medium] = "media"
        for name, role in required.items():
            if roles.get(name) != role:
                raise ValueError(f"the column {name} must have the role {role}")
        for task in self.tasks:
            # One task's label may be another's input, as a pig's age is.
            if roles.get(task.label_column) not in ("label", "prompt"):
                raise ValueError(f"{task.name} needs {task.label_column} as a label column")
            if unknown := set(task.withheld) - set(roles):
                raise ValueError(f"{task.name} withholds unknown columns {sorted(unknown)}")
        if self.balance_within is not None and self.balance_within not in roles:
            raise ValueError(f"cannot balance within the unknown column {self.balance_within}")
        if self.site is not None and self.site not in roles:
            raise ValueError(f"the site is the unknown column {self.site}")
        return self

    @property
    def main_task(self) -> TaskSpec:
        return self.tasks[0]

    @property
    def animal_column(self) -> str | None:
        """Return the first identity column, which names the animal. The others name what animals share."""
        return next((column.name for column in self.columns if column.identity), None)

    @property
    def media_columns(self) -> list[str]:
        return [column.name for column in self.columns if column.role == "media"]

    def chosen_sites(
        self, recipe: Mapping[str, Value], rows_of: Callable[[str], Iterable[Mapping[str, Value]]]
    ) -> tuple[str, ...] | None:
        """Return the test sites, if the test side was chosen by name and shares no site with the training side."""
        if not (site := self.site) or recipe.get("test_share"):
            return None
        train, test = ({row[site] for row in rows_of(split)} - {None} for split in ("train_raw", "test_raw"))
        return tuple(sorted(map(str, test))) if test and test.isdisjoint(train) else None

    def shown_columns(self, task: TaskSpec, *, on_request: bool = False) -> list[Column]:
        """Return the only columns that a model may be shown for a task, in the order of the prompt."""
        return [
            column
            for column in self.columns
            if column.role == "prompt"
            and column.name != task.label_column
            and column.name not in task.withheld
            and (on_request or not column.on_request)
        ]
