"""Finds a dataset's tables and media, either beside its TOML file or among the files of a public record."""

import glob
import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Self

from data_contracts.errors import OpenFarmError, list_some
from data_contracts.media.suffixes import medium_of
from data_contracts.support import settings
from data_contracts.support.folders import is_system_file, list_files, matches_glob
from data_contracts.tables.table import refuse_large_table, table_bytes
from pipelines.core.member import Member
from pipelines.intake.config import DatasetConfig
from pipelines.intake.media_folder import MediaFolder
from pipelines.origins.archives import is_zip

LOCAL_TABLE = "own table"
"""Begins the name under which a table that lies beside the TOML file is listed among a record's files."""


class NotInRecord(OpenFarmError):
    """Is raised if the TOML file names a table or folder that the public record does not hold."""


@dataclass(frozen=True)
class TableFile:
    where: str
    read: Callable[[], bytes]

    @classmethod
    def on_disk(cls, path: Path) -> Self:
        return cls(str(path), partial(table_bytes, path))


class LocalFiles:
    def __init__(self, base: Path, config: DatasetConfig) -> None:
        self._base, self._config = base, config
        self._folders = [base / name.replace("\\", "/") for name in config.media]
        if len(self._folders) > 1:
            self._folders = [folder.resolve() if ".." in folder.parts else folder for folder in self._folders]
        self.folder = _common_parent(self._folders)
        """The media's paths count from here."""
        self.warnings: list[str] = []

    def tables(self, names: Sequence[str]) -> list[TableFile]:
        paths = []
        for name in names:
            if not (found := local_tables(self._base, name)):
                raise OpenFarmError(f"There is no table at {self._base / name}. Check the path.")
            paths += found
        return [TableFile.on_disk(path) for path in dict.fromkeys(paths)]

    def media(self) -> MediaFolder:
        for folder in self._folders:
            if not folder.is_dir():
                advice = "Unpack it, and name its folder." if is_zip(folder) else "Give it relative to the TOML file."
                raise OpenFarmError(f"The media folder {str(folder)!r} does not exist. {advice}")
        paths = (path.relative_to(self.folder).as_posix() for folder in self._folders for path in list_files(folder))
        return MediaFolder(self.folder, list(dict.fromkeys(paths)), " and ".join(map(str, self._folders)))

    def other_files(self, media: MediaFolder) -> list[str]:
        """Return the files of the media folder that are not media, not tables in use, and not this program's."""
        tables = {Path(table.where).resolve() for table in self.tables(self._config.all_tables)}
        ours = (settings.home().resolve(), settings.lock_path().resolve())
        others = {path: (self.folder / path).resolve() for path in media.paths if not medium_of(path)}
        return [
            path
            for path, real in others.items()
            if real not in tables and real.suffix != ".toml" and not any(map(real.is_relative_to, ours))
        ]


class RecordFiles:
    """Finds tables and media among a public record's downloads, which are named by their paths in the record."""

    def __init__(self, base: Path, config: DatasetConfig, members: Sequence[Member]) -> None:
        self._base, self._config = base, config
        self._members = {member.name: member for member in members}
        self.warnings: list[str] = []
        under_media = [member for member in members if any(_is_under(member.name, name) for name in config.media)]
        inside = [member for member in under_media if medium_of(member.name)]
        # Drop the folders that hold all the media, as they differ between a zip and its unpacked copy.
        top = len(posixpath.commonprefix([member.name.split("/")[:-1] for member in inside]))
        self._top = "/".join(inside[0].name.split("/")[:top]) if inside else ""
        self._inside = [member.name for member in under_media]
        self.media_members = [replace(member, name="/".join(member.name.split("/")[top:])) for member in inside]

    def tables(self, names: Sequence[str]) -> list[TableFile]:
        tables: dict[str, TableFile] = {}
        for name in names:
            if found := sorted(path for path in self._members if _is_table(path, name)):
                tables |= {path: TableFile(path, partial(member_table_bytes, self._members[path])) for path in found}
            elif beside_toml := local_tables(self._base, name):
                tables |= {str(path): TableFile.on_disk(path) for path in beside_toml}
                self.warnings.append(f"{name} is not among the record's downloads, so the one in {self._base} is read.")
            else:
                others = sorted(path for path in self._members if not medium_of(path))
                raise NotInRecord(f"There is no table {name!r} among {list_some(others) or 'the files'}.")
        return list(tables.values())

    def media(self) -> MediaFolder:
        for name in self._config.media:
            if not any(medium_of(path) and _is_under(path, name) for path in self._inside):
                folders = sorted({posixpath.dirname(path) or "." for path in self._members if medium_of(path)})
                there = f" They are in {list_some(folders)}." if folders else ""
                raise NotInRecord(f"media = {name!r} holds no sounds or pictures.{there}")
        return MediaFolder(Path(self._top), [member.name for member in self.media_members])

    def other_files(self, media: MediaFolder) -> list[str]:
        """Return the files of the media folder that are not media, and not tables in use."""
        others = [path for path in self._inside if not medium_of(path) and not path.startswith(LOCAL_TABLE)]
        return [path for path in others if not any(_is_table(path, name) for name in self._config.all_tables)]


def choose_downloads(base: Path, config: DatasetConfig, listed: Sequence[str]) -> list[str]:
    """Return the files of a record to download. If a table or folder can only be inside a zip, all zips are needed."""
    listed = [path for path in listed if not any(map(is_system_file, path.split("/")))]
    zips = [path for path in listed if is_zip(path)]

    def zips_named_in(name: str) -> list[str]:
        return [path for path in zips if any(fnmatchcase(_parts(path)[-1], part) for part in _parts(name))]

    chosen: list[str] = []
    for name in config.media:
        media = [path for path in listed if (medium_of(path) or is_zip(path)) and _is_under(path, name)]
        found = media or zips_named_in(name) or (zips if not is_zip(name) else [])
        if not found and _parts(name):
            raise NotInRecord(f"media = {name!r} is not among {list_some(sorted(listed)) or 'the files'}.")
        chosen += found
    for name in config.all_tables:
        found = [path for path in listed if _is_table(path, name)] or zips_named_in(name)
        if not (found or zips or local_tables(base, name)):
            raise NotInRecord(f"There is no table {name!r} among {list_some(sorted(listed)) or 'the files'}.")
        if found or not local_tables(base, name):
            chosen = chosen + (found or zips)
    return list(dict.fromkeys(chosen))


def local_tables(base: Path, name: str) -> list[Path]:
    name = name.replace("\\", "/")
    if (base / name).is_file():
        return [base / name]
    # Match the file's name in any letter case, or a .TXT would be left out unnoticed.
    any_case = re.sub(r"\[[^]]*\]|[A-Za-z](?=[^/]*$)", _in_either_case, name)
    if "**" not in name:
        # Path.glob takes no absolute path, and would look into hidden folders.
        found = [base / path for path in glob.glob(any_case, root_dir=base)]  # noqa: PTH207
    else:
        # glob would loop in a link to a parent folder.
        top, _, below = any_case.partition("**")
        top, slash, start = top.rpartition("/")
        folders = [base / path for path in glob.glob(top + slash, root_dir=base)] if slash else [base]  # noqa: PTH207
        wanted = f"{start}**{below}".split("/")
        found = [
            path
            for folder in folders
            for path in list_files(folder)
            if matches_glob(path.relative_to(folder).parts, wanted)
        ]
    return sorted(path for path in found if path.is_file() and not is_system_file(path.name))


def _common_parent(folders: Sequence[Path]) -> Path:
    for parent in (folders[0], *folders[0].parents):
        if all(folder.is_relative_to(parent) for folder in folders):
            return parent
    raise OpenFarmError(f"The media folders {list_some(folders)} are on different drives. Put them on one.")


def _in_either_case(match: re.Match[str]) -> str:
    text = match[0]
    return text if text.startswith("[") else f"[{text.lower()}{text.upper()}]"


def member_table_bytes(member: Member) -> bytes:
    refuse_large_table(member.name, member.size)
    return member.read()


def _parts(path: str) -> list[str]:
    """Split a path into lower-case parts. A zip loses its suffix, as it counts as a folder."""
    return [part.removesuffix(".zip") for part in re.split(r"[/\\]", path.casefold()) if part not in ("", ".")]


def _is_under(path: str, folder: str) -> bool:
    parts, wanted = _parts(path), _parts(folder)
    return any(_fits(parts[start : start + len(wanted)], wanted) for start in range(len(parts)))


def _is_table(path: str, name: str) -> bool:
    wanted = _parts(name)
    if is_zip(path) or medium_of(path) or not wanted:
        return False
    if "**" in wanted:
        return _is_under(path, "/".join(wanted[: wanted.index("**")])) and _fits(_parts(path)[-1:], wanted[-1:])
    return _fits(_parts(path)[-len(wanted) :], wanted)


def _fits(parts: Sequence[str], globs: Sequence[str]) -> bool:
    return len(parts) == len(globs) and all(
        part == wanted or fnmatchcase(part, wanted) for part, wanted in zip(parts, globs, strict=True)
    )
