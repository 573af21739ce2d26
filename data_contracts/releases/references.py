"""Finds a dataset's files from the name that a user typed. If it cannot, it raises and never takes other files."""

import re
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from data_contracts.errors import Command, Flag, Message, OpenFarmError, UsageError, suggest
from data_contracts.releases.earlier import EARLIER_RELEASES, open_earlier, shards_by_split
from data_contracts.releases.lock import PACKAGED_LOCK, read_pins
from data_contracts.releases.manifest import MANIFEST_FILE
from data_contracts.releases.release import Release, from_manifest
from data_contracts.support import settings
from data_contracts.support.files import file_digest, sha256
from data_contracts.support.folders import list_files

_RELEASE_ID = re.compile(r"[0-9a-f]{64}")
_DATASET_NAME = re.compile(r"\w+")
_REPO_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


@dataclass(frozen=True)
class Location:
    """Says where a dataset's files are. They need not be a release."""

    name: str
    """This is a Hub repository, or else the absolute path of a folder or of one file."""
    commit: str | None = None
    pinned_release: str | None = None
    """The lock file or the reference promises that the files are this release."""

    @cached_property
    def files(self) -> list[str]:
        if self.commit:
            from data_contracts.releases import hub  # slow to import

            return sorted(hub.describe_files(self.name, self.commit))
        if (root := Path(self.name)).is_file():
            return [root.name]
        return sorted(path.relative_to(root).as_posix() for path in list_files(root, with_aliases=True))

    def fetch(self, file: str) -> Path:
        if self.commit:
            from data_contracts.releases import hub

            return hub.fetch_file(self.name, self.commit, file)
        return Path(self.name) if Path(self.name).is_file() else Path(self.name, file)


def resolve(
    reference: str | Path,
    revision: str | None = None,
    *,
    sample: bool = False,
    home: Path | None = None,
    lock_path: Path | None = None,
) -> Location:
    """Find a dataset name in the lock file, a folder or file, or `owner/name`. Names may end in `@revision`.

    The home and the lock file are the environment's, unless given.
    """
    home, lock_path = home or settings.home(), lock_path or settings.lock_path(sample=sample)
    text = str(reference)
    name, at, attached = text.partition("@")
    is_name = isinstance(reference, str) and _DATASET_NAME.fullmatch(name)
    path = Path(text).expanduser() if text.startswith(("~/", "~\\")) else Path(text)
    # A pinned name wins over a folder of that name, which is more likely to hold the dataset's source files.
    if text and path.exists() and not (is_name and name in read_pins(lock_path)):
        return Location(str(path.absolute()))
    if isinstance(reference, Path) or not (is_name or _REPO_NAME.fullmatch(name)):
        raise OpenFarmError(f"{text!r} is not a folder, a dataset name or owner/name[@revision]. Check the spelling.")
    if at and not attached:
        raise UsageError(f"{text} names no revision after the @. Add one, or leave the @ out.")
    if attached and revision and attached != revision:
        raise UsageError(f"{text} names one revision, and {revision} is another. Give only one.")
    revision = revision or attached or None
    return _in_lock_file(name, revision, sample, home, lock_path) if is_name else _on_hub(name, revision)


def open_release(
    reference: str | Path,
    revision: str | None = None,
    *,
    sample: bool = False,
    home: Path | None = None,
    lock_path: Path | None = None,
) -> Release:
    """Open a dataset name from the lock file, a folder, or `owner/name`. Names may end in `@revision`."""
    location = resolve(reference, revision, sample=sample, home=home, lock_path=lock_path)
    release = _open(location)
    if revision and not (location.commit or location.pinned_release) and revision != release.revision:
        raise OpenFarmError(
            f"{location.name} holds the revision {release.revision}, not {revision}. Name another folder."
        )
    return release


def open_pinned(name: str, revision: str | None = None, *, sample: bool = False) -> Release:
    """Open the release that the lock file pins or, if there is no lock file, the earlier project's dataset."""
    has_lock_file = PACKAGED_LOCK.get() or settings.lock_path().exists()
    is_unpinned = not (sample or has_lock_file or _RELEASE_ID.fullmatch(revision or ""))
    if is_unpinned and (earlier := EARLIER_RELEASES.get(name)):
        try:
            return open_on_hub(earlier.repo, revision or earlier.commit)
        except OpenFarmError as error:
            cause = f"\nThat earlier release is the default because there is no {settings.lock_path()}. "
            raise OpenFarmError(*error.args, cause, *_how_to_pin(name, sample)) from error
    return _open(_in_lock_file(name, revision, sample, settings.home(), settings.lock_path(sample=sample)))


def open_on_hub(repo: str, revision: str | None) -> Release:
    return _open(_on_hub(repo, revision))


def _on_hub(repo: str, revision: str | None) -> Location:
    from data_contracts.releases import hub

    return Location(repo, hub.resolve_commit(repo, revision))


def _in_lock_file(name: str, revision: str | None, sample: bool, home: Path, lock: Path) -> Location:
    pins = read_pins(lock)
    pin = pins.get(name)
    if revision and _RELEASE_ID.fullmatch(revision):
        # A release id names the same bytes wherever they lie, and the home is nearest.
        is_here = settings.release_folder(home, name, revision).is_dir()
        if is_here or not (pin and pin.release == revision):
            return _in_home(name, revision, sample, home)
        revision = None
    if pin is None:
        if PACKAGED_LOCK.get():
            raise OpenFarmError(
                f"This package has no published release of {name}, only of: {', '.join(pins) or 'nothing'}. "
                'Choose a "task" that its README lists, or name other data with "dataset_id".'
            )
        if pins and name not in EARLIER_RELEASES:
            raise OpenFarmError(f"{lock} pins no dataset {name!r}. {suggest(name, pins)}")
        if not (sample or lock.exists()):
            or_else = " If you have a lock file, copy it there or set OPENFARM_LOCK."
            raise OpenFarmError(f"There is no {lock}, so nothing pins {name}. ", *_how_to_pin(name, sample), or_else)
        raise OpenFarmError(f"{lock} pins no release of {name}. ", *_how_to_pin(name, sample))
    if revision and revision != pin.commit:
        if pin.repo is None:
            raise OpenFarmError(f"{name} is not published, so it has no revision {revision}. Leave the revision out.")
        return _on_hub(pin.repo, revision)
    if pin.repo:
        return replace(_on_hub(pin.repo, pin.commit), pinned_release=pin.release)
    return _in_home(name, str(pin.release), sample, home)


def _in_home(name: str, release_id: str, sample: bool, home: Path) -> Location:
    folder = settings.release_folder(home, name, release_id)
    if not folder.is_dir():
        raise OpenFarmError(
            f"The release {release_id} of {name} is not in {home}. Check OPENFARM_HOME, or run ",
            Command("build", name, (Flag("--sample"),) if sample else ()),
            ". If it was built on another machine, publish it there and copy the lock file again.",
        )
    return Location(str(folder), pinned_release=release_id)


def _open(location: Location) -> Release:
    where = f"{location.name}@{location.commit}" if location.commit else location.name
    release: Release | None
    fetch = cache(location.fetch)
    if MANIFEST_FILE in location.files:
        release = from_manifest(location.name, location.commit, fetch)
    else:
        splits = shards_by_split(location.files)
        digests = (f"{file_digest(fetch(name))} {name}\n" for names in splits.values() for name in names)
        release = open_earlier(location.name, location.commit or sha256("".join(digests)), splits, fetch)
    if release is None:
        raise OpenFarmError(
            f"{where} is not a release: it has no {MANIFEST_FILE}, nor the columns of an earlier OpenFARM dataset. "
            "Name what `build` or `publish` printed."
        )
    if location.pinned_release not in (None, release.release_id):
        raise OpenFarmError(
            f"The pin names {location.pinned_release}, but {where} holds {release.release_id or 'no manifest'}. "
            "Restore the lock file from version control, or publish again."
            if location.commit
            else f"{fetch(MANIFEST_FILE)} was changed or damaged. Build the release again."
        )
    return release


def _how_to_pin(name: str, sample: bool) -> Message:
    if not sample and name in read_pins(settings.lock_path(sample=True)):
        return "Run ", Command("build", name), ", or add ", Flag("--sample"), " for the synthetic one."
    return "Run ", Command("build", name, (Flag("--sample"),) if sample else ()), "."
