"""Defines the task, which an environment hands to the runner, the baselines, the report and `verifiers`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator

from data_contracts.contract import Medium, Value
from data_contracts.errors import OpenFarmError
from data_contracts.support.stored import Frozen
from evals.tasks.arguments import one_of
from evals.tasks.input import Input
from evals.tasks.label_kinds import LABEL_KINDS, LabelKind

if TYPE_CHECKING:  # listing an environment's arguments should not load NumPy and Arrow
    from data_contracts.releases.rows import Row

ALL = "all"
"""This split holds every identified animal. A fitted model answers each fold from a fit on the others."""


class DatasetRef(Frozen):
    id: str
    """This is the Hub repository, the dataset's name in the lock file, or the folder or file that was given."""
    revision: str
    """This is a full commit hash, a release id, or the SHA-256 of a file."""
    release: str | None = None
    synthetic: bool = False
    warnings: tuple[str, ...] = ()
    parts: tuple[DatasetRef, ...] = ()
    """Where rows come from several datasets, these are those, and `id` and `revision` join theirs."""

    @property
    def identity(self) -> str:
        """Return an id of the content, which is the same for a local release and its published copy."""
        return self.release or self.revision

    def changed(self) -> OpenFarmError:
        """Return the error for data that a run recorded and that cannot be found again."""
        return OpenFarmError(
            f"{self.id} is no longer what the run read (revision {self.revision}). "
            "Restore that version, or start a new run."
        )


class TaskInfo(Frozen):
    """A run keeps this about each task, so that its results can be read without the data."""

    name: str
    kind: Annotated[str, AfterValidator(one_of("kind of label", LABEL_KINDS, {}))]
    labels: tuple[str, ...]
    dataset: DatasetRef
    split: str
    group_unit: str
    facet_name: str | None = None
    """The scores are broken down by this: species, region, topic or source."""
    site_unit: str | None = None
    """This says what a site is, such as a recording team, if the data has sites."""
    animal_unit: str | None = None
    test_sites: tuple[str, ...] | None = None
    """These sites were chosen as the test side, which is what is scored, and no training row is from them."""
    trained_on: DatasetRef | None = None
    """With `--train-on`, every fitted model learnt from this dataset and from no row of the task's own."""

    @property
    def uses_folds(self) -> bool:
        """Return whether a fitted model answers each fold from a fit on the others."""
        return self.split == ALL and self.trained_on is None

    @property
    def label_kind(self) -> LabelKind:
        return LABEL_KINDS[self.kind]


@dataclass(frozen=True, eq=False)
class Example:
    """An example is one row of a task. Examples are compared by identity, as an id is unique only within a split."""

    id: str
    group_id: str
    target: str
    info: dict[str, Value] = field(default_factory=dict)
    """These values are never shown to the model."""
    facet: str | None = None
    target_value: float | None = None
    """This is a measurement as a number, or the raw similarity score behind a MedSTS letter."""
    row: Row | None = None
    fold: int | None = None
    animal: str | None = None
    site: str | None = None


class Task(ABC):
    info: TaskInfo
    medium: Medium = "table"
    """The dataset holds this medium, whichever form of it a model is given."""
    credit: str = ""
    """A report that shows some of the data credits its authors and licence with this."""
    shows_sound = shows_picture = False
    reward_weights: Mapping[str, float]

    @property
    def given(self) -> list[str]:
        """Name what `inputs` holds: `sound`, `spectrogram`, `picture`, `text` or `fields`."""
        return [{"audio": "sound", "image": "picture", "table": "text"}[self.medium]]

    @property
    def resolved_arguments(self) -> dict[str, object]:
        """Return the values that the arguments take on this data, where a default depends on it."""
        return {}

    @abstractmethod
    def examples(self) -> Sequence[Example]:
        """Return the rows to score, shuffled and capped as the arguments say."""

    def uncapped_examples(self) -> Sequence[Example]:
        """Return every row of the split that is scored, whatever limit the arguments set."""
        return self.examples()

    def trainable(self) -> list[Example]:
        """Return the rows of the split that may be trained on. Those of extra splits have no fold, and may not."""
        pool = sorted(self.uncapped_examples(), key=lambda example: example.id)
        return [example for example in pool if example.fold is not None] or pool

    def source_paths(self) -> Iterable[tuple[str | None, str | None]]:
        """Return the id and `source_path` of every row of the dataset. A dropped item has no id, and a text no path."""
        return [(example.id, None) for example in (*self.uncapped_examples(), *self.training_examples(capped=False))]

    @abstractmethod
    def training_examples(self, *, capped: bool = True) -> Sequence[Example]:
        """Return the training rows. With `capped=False`, no limit of the arguments applies."""

    @abstractmethod
    def inputs(self, example: Example) -> Input: ...

    @property
    def has_training_rows(self) -> bool:
        return bool(self.training_examples())

    def read_label(self, text: str) -> str | None:
        """Return the label that a file or a user's object means by this text."""
        return text if text in self.info.labels else None

    def reward_parts(self, example: Example, label: str) -> dict[str, float]:
        raise NotImplementedError(f"{self.info.name} has no labels to choose from")

    def reward(self, parts: Mapping[str, float]) -> float:
        return sum(weight * parts[name] for name, weight in self.reward_weights.items())
