"""Defines what a dataset declares in order to be built, and the origins that a user's TOML file can have."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from pathlib import Path

from data_contracts.contract import Contract
from data_contracts.media.suffixes import name_by_suffix
from data_contracts.releases.manifest import Drop
from pipelines.core.member import Member, loose_members
from pipelines.core.recipe import Recipe
from pipelines.core.record import Record
from pipelines.intake.files import LOCAL_TABLE, NotInRecord
from pipelines.origins.addresses import Download, fetch_downloads, find_downloads
from pipelines.origins.archives import is_unpacked, members_by_path
from pipelines.origins.http import SourceUnavailable
from pipelines.origins.licenses import saved_license
from pipelines.origins.local import files_in_source_dir
from pipelines.origins.origin import Origin, Request, Sites, SourceFiles
from pipelines.origins.remote import RemoteOrigin

_AS_THEY_ARE = "your own, taken as they are"


@dataclass(frozen=True)
class UserFiles(Origin):
    """Supplies the media in a user's folder, each file named by its path inside that folder."""

    paths: Mapping[str, Path]
    warnings: tuple[str, ...]

    is_from_toml = True

    @property
    def local_names(self) -> Set[str]:
        return self.paths.keys()

    def download(self, request: Request, downloads: Path, sites: Sites) -> SourceFiles:
        return self.find_copy(request, downloads)

    def find_copy(self, request: Request, source_dir: Path) -> SourceFiles:
        """Return the files where the TOML file says that they are, whatever `source_dir` is."""
        return SourceFiles(loose_members(self.paths.items()), _AS_THEY_ARE, warnings=self.warnings)


@dataclass(frozen=True)
class WebFiles(Origin):
    """Supplies the files that a TOML file names on the web, each named by its path, with zips as folders."""

    choose: Callable[[Sequence[str]], list[str]]
    """This picks the paths to download from those of the record."""
    read: Callable[[Sequence[Member]], "Source"]
    """This makes the complete source from the downloaded files, which tell its columns and classes."""
    local_tables: tuple[Path, ...]
    """Tables beside the TOML file count among the source's files, so that an edit makes later stages stale."""

    is_from_toml = True

    def _chosen(self, request: Request, paths: Mapping[str, Path]) -> SourceFiles:
        chosen = {name: paths[name] for name in self.choose(list(paths))}
        members = members_by_path(chosen, request.wants, request.cache)
        if left := paths.keys() - chosen.keys():
            warning = f"{len(left):,} file(s) of the record are not under table or media, and are not read: "
            return SourceFiles(members, _AS_THEY_ARE, warnings=(f"{warning}{name_by_suffix(left)}.",))
        return SourceFiles(members, _AS_THEY_ARE)

    def _tables(self) -> list[Member]:
        return loose_members((f"{LOCAL_TABLE} {number}", path) for number, path in enumerate(self.local_tables, 1))


@dataclass(frozen=True)
class PublicFiles(WebFiles):
    """Supplies files of a record on Zenodo or Mendeley Data."""

    record: RemoteOrigin

    @property
    def page(self) -> str:
        return self.record.page

    @property
    def pins(self) -> dict[str, str]:
        return self.record.pins

    def download(self, request: Request, downloads: Path, sites: Sites) -> SourceFiles:
        # Each record has a folder, as the user may name another one tomorrow.
        folder = downloads / request.dataset / "-".join(*self.pins.items())
        listed = self.record.download_chosen(sites, folder, self.choose)
        files = self._chosen(request, {file.path: folder / file.stored_name for file in listed})
        check = f"verified against {self.record.listing_name}"
        return replace(files, members=files.members + self._tables(), check=check, stated_license=saved_license(folder))

    def find_copy(self, request: Request, source_dir: Path) -> SourceFiles:
        folder, found = files_in_source_dir(source_dir, request.dataset)
        # A zip that was unpacked beside itself would count twice.
        paths = {path.relative_to(folder).as_posix(): path for path in found if not is_unpacked(path)}
        try:
            files = self._chosen(request, paths)
            self.read(files.members)
        except NotInRecord as error:
            raise SourceUnavailable(
                f"{folder} has no files of {request.dataset}. {error} Put the files of {self.page} there."
            ) from error
        return replace(files, members=files.members + self._tables(), is_from_origin=False)


@dataclass(frozen=True)
class DownloadedFiles(WebFiles):
    """Supplies the files that a TOML file lists under `downloads`."""

    files: tuple[Download, ...]

    @property
    def pins(self) -> dict[str, str]:
        return {file.file_name: f"sha256:{file.sha256}" for file in self.files}

    def download(self, request: Request, downloads: Path, sites: Sites) -> SourceFiles:
        self.choose(list(self.pins))  # A wrong name is refused before a long download.
        return self._checked(request, fetch_downloads(self.files, downloads / request.dataset), verified=True)

    def find_copy(self, request: Request, source_dir: Path) -> SourceFiles:
        return self._checked(request, *find_downloads(self.files, request, source_dir))

    def _checked(self, request: Request, paths: Mapping[str, Path], verified: bool) -> SourceFiles:
        files = self._chosen(request, paths)
        check = "verified against" if verified else "NOT verified: the files differ from"
        members = files.members + self._tables()
        return replace(files, members=members, check=f"{check} the TOML file's checksums", verified=verified)


@dataclass(frozen=True)
class Source:
    contract: Contract
    origin: Origin
    parse: Callable[[Sequence[Member]], Iterable[Record | Drop]]
    recipe: Recipe
    wants: Callable[[str], bool] = lambda name: True
    """A file whose base name fails this test is neither read nor counted."""
    expected: Mapping[str, int] = field(default_factory=dict)
    """The authors published this number of items for each main label, copies included."""
    strata: tuple[tuple[str, ...], ...] = ()
    """Each combination of values in these sets of columns gets the test share. By default, each main label does."""
    on_both_sides: tuple[str, ...] = ()
    """Each value of these columns goes into both training and test, where that is possible."""
    has_spectrograms: bool = False
    """The authors supply a picture of each sound."""
    links: tuple[tuple[str, ...], ...] = ()
    """The groups in each tuple stay together, although no record names them both."""
    extend: str = ""
    """The build extends this release, unless it is given another."""

    @property
    def name(self) -> str:
        return self.contract.name

    def completed(self, members: Sequence[Member]) -> "Source":
        """Return the source with what only its downloaded files can tell. Most sources are complete already."""
        return self.origin.read(members) if isinstance(self.origin, WebFiles) else self


def has_suffix(*suffixes: str) -> Callable[[str], bool]:
    return lambda name: name.lower().endswith(suffixes)
