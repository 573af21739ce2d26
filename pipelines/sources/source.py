"""What a source module declares."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from data_contracts.contract import Contract
from data_contracts.releases.manifest import Drop
from pipelines.core.member import Member
from pipelines.core.recipe import Recipe
from pipelines.core.record import Record
from pipelines.origins.mendeley import MendeleyDataset
from pipelines.origins.zenodo import ZenodoRecord


@dataclass(frozen=True)
class UserFiles:
    """The user's media, by its path inside their folder."""

    paths: Mapping[str, Path]
    warnings: tuple[str, ...]
    """How their table was read, where that was not obvious."""


@dataclass(frozen=True)
class PublicFiles:
    """The user's choice of the files of a public record. Its members are named by their paths, with zips as folders."""

    record: ZenodoRecord | MendeleyDataset
    choose: Callable[[Sequence[str]], list[str]]
    """Which of the record's files to download."""
    read: Callable[[Sequence[Member]], "Source"]
    """The whole source. Until then its contract lacks what only the files can tell, such as the classes."""
    local_tables: tuple[Path, ...] = ()
    """Tables beside the TOML file. They count among the source's files, so that an edit makes later stages stale."""


@dataclass(frozen=True)
class Source:
    contract: Contract
    origin: ZenodoRecord | MendeleyDataset | UserFiles | PublicFiles
    parse: Callable[[Sequence[Member]], Iterable[Record | Drop]]
    recipe: Recipe
    wants: Callable[[str], bool] = lambda name: True
    """Which files matter, by base name. Others are not read or counted."""
    expected: Mapping[str, int] = field(default_factory=dict)
    """The published number of items with each main label, copies included."""
    strata: tuple[tuple[str, ...], ...] = ()
    """Column combinations whose values should each get the test share. By default, the main label."""
    on_both_sides: tuple[str, ...] = ()
    """Further columns whose values go on both sides where they can."""
    has_spectrograms: bool = False
    """Whether it comes with its own picture of each sound."""
    links: tuple[tuple[str, ...], ...] = ()
    """Groups that belong together although no record says so."""
    extend: str = ""
    """The release to extend, unless the build names another. It is no part of the contract."""

    @property
    def name(self) -> str:
        return self.contract.name


def has_suffix(*suffixes: str) -> Callable[[str], bool]:
    return lambda name: name.lower().endswith(suffixes)
