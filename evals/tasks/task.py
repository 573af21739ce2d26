"""What an environment hands to the runner, the baselines, the report and the `verifiers` adapters."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from data_contracts.contract import Value
from data_contracts.errors import OpenFarmError
from data_contracts.support.stored import Frozen

if TYPE_CHECKING:  # listing an environment's arguments should not load NumPy and Arrow
    from data_contracts.media.audio import Sound
    from data_contracts.releases.rows import Row

Message = dict[str, Any]
"""A chat message in OpenAI's form."""


def parts_of(message: Message) -> list[dict[str, Any]]:
    """Its content as a list of parts, also where that is a bare text."""
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


class DatasetRef(Frozen):
    id: str
    """The Hub repository, the dataset's name in the lock file, or the folder or file that was given."""
    revision: str
    """A full commit hash, a release id, or the SHA-256 of a file."""
    release: str | None = None
    """The release id, which is the same for a local release and its published copy."""
    synthetic: bool = False
    warnings: tuple[str, ...] = ()
    parts: tuple[DatasetRef, ...] = ()
    """Where the rows come from several datasets, each of them. `id` and `revision` then join theirs."""

    @property
    def identity(self) -> str:
        """The same for a local release and its published copy."""
        return self.release or self.revision

    def changed(self) -> OpenFarmError:
        """The error for data that a run recorded and that cannot be found again."""
        return OpenFarmError(
            f"{self.id} is no longer what the run read (revision {self.revision}). "
            "Restore that version, or start a new run."
        )


class TaskInfo(Frozen):
    """What a run keeps about a task, so that its results can be read without the data."""

    name: str
    kind: Literal["classes", "ordinal", "similarity", "graded"]
    """`ordinal` is the horse score, `similarity` MedSTS, and `graded` SimpleQA."""
    labels: tuple[str, ...]
    """In their order, where they have one. For `graded`, the grades."""
    dataset: DatasetRef
    split: str
    """A split's name, or `all` for every identified animal."""
    group_unit: str
    facet_name: str | None = None
    """What the scores are broken down by: species, region, topic or source."""


@dataclass(frozen=True)
class Example:
    id: str
    group_id: str
    target: str
    info: dict[str, Value] = field(default_factory=dict)
    """Never shown to the model."""
    facet: str | None = None
    target_value: float | None = None
    """The raw similarity score behind a MedSTS letter."""
    row: Row | None = None


@dataclass(frozen=True)
class Inputs:
    """Exactly what the model is given about an example, for the baselines to learn from."""

    sound: Sound | None = None
    image: bytes | None = None
    fields: dict[str, Value] = field(default_factory=dict)
    text: str | None = None


class Task(ABC):
    info: TaskInfo
    credit: str = ""
    """Whose data it is and under what licence, for a report that holds some of it."""

    @abstractmethod
    def examples(self) -> Sequence[Example]:
        """The evaluation rows, shuffled and capped as the arguments say."""

    @abstractmethod
    def training_examples(self, *, capped: bool = True) -> Sequence[Example]:
        """The training rows, if there are any. Baselines are fitted on all of them, with `capped=False`."""

    @abstractmethod
    def inputs(self, example: Example) -> Inputs: ...

    @abstractmethod
    def messages(self, example: Example) -> list[Message]: ...
