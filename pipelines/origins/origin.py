"""Defines what the source stage asks of an origin, the place that a source's files come from, and what it gets."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Set
from dataclasses import dataclass
from pathlib import Path

from data_contracts.errors import Flag
from pipelines.core.cache import Cache
from pipelines.core.member import Member

_MARKED = " anyway; the release is then marked as unverified."
ACCEPT_FILE = ("Pass ", Flag("--allow-unverified"), f" to build from it{_MARKED}")
ACCEPT_FILES = ("Pass ", Flag("--allow-unverified"), f" to build from them{_MARKED}")


@dataclass(frozen=True)
class PinnedFile:
    """Names a file that a built-in source needs, with its checksums where they are known."""

    name: str
    md5: str | None = None
    members_sha256: str | None = None
    """This is the `content_digest` of the wanted files inside a zip, so it also fits a zip that was packed again."""


@dataclass(frozen=True)
class Sites:
    zenodo: str
    mendeley: str


@dataclass(frozen=True)
class Request:
    dataset: str
    wants: Callable[[str], bool]
    recognize: Callable[[list[Member]], list[Member]]
    """This picks the dataset's files from a folder that may hold other datasets too."""
    allow_unverified: bool
    cache: Cache | None


@dataclass(frozen=True)
class SourceFiles:
    members: list[Member]
    check: str
    """This tells the user how the files were checked. It depends on how they came, so it stays out of the release."""
    verified: bool = True
    synthetic: bool = False
    rests_on_counts: bool = False
    """No checksum is known, so the files count as verified only if they parse to the published counts."""
    allow_unverified: bool = False
    is_from_origin: bool = True
    """If false, nothing shows that these are the origin's files, so the release does not name the origin."""
    stated_license: str | None = None
    warnings: tuple[str, ...] = ()


class Origin(ABC):
    """Supplies a source's files. For one on the web, subclass `RemoteOrigin`, which only has to list and fetch."""

    is_from_toml = False
    warnings: tuple[str, ...] = ()

    @property
    def page(self) -> str:
        """Return the address at which a person can download the files, if there is one."""
        return ""

    @property
    def pins(self) -> dict[str, str]:
        """Return the record, version and checksums by which a manifest identifies the files."""
        return {}

    @property
    def local_names(self) -> Set[str] | None:
        """Return the files' names if they lie in the user's folder, where they can change between two stages."""
        return None

    @abstractmethod
    def download(self, request: Request, downloads: Path, sites: Sites) -> SourceFiles:
        """Return the files, after fetching into `downloads` those that are not on this machine yet."""

    @abstractmethod
    def find_copy(self, request: Request, source_dir: Path) -> SourceFiles:
        """Return the files from a folder into which the user downloaded them."""
