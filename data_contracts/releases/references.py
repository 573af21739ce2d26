"""From what a user typed to a release. A reference that cannot be honoured is an error, never a fallback."""

import re
from functools import cache, partial
from pathlib import Path

from data_contracts.errors import OpenFarmError, UsageError, suggest
from data_contracts.releases.earlier import EARLIER_RELEASES, open_earlier, shards_by_split
from data_contracts.releases.lock import Pin, read_pins
from data_contracts.releases.manifest import MANIFEST_FILE
from data_contracts.releases.release import Release, from_manifest, open_folder
from data_contracts.support import settings
from data_contracts.support.files import file_digest, sha256

_RELEASE_ID = re.compile(r"[0-9a-f]{64}")
DATASET_NAME = re.compile(r"\w+")
REPO_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


def open_release(reference: str | Path, revision: str | None = None, *, sample: bool = False) -> Release:
    """Open a dataset name from the lock file, a folder, or `owner/name`. Names may end in `@revision`."""
    text = str(reference)
    name, at, attached = text.partition("@")
    is_name = isinstance(reference, str) and DATASET_NAME.fullmatch(name)
    folder = Path(text).expanduser() if text.startswith(("~/", "~\\")) else Path(text)
    # A pinned name wins over a folder of that name, which is more likely to hold the dataset's source files.
    if text and folder.is_dir() and not (is_name and name in read_pins(settings.lock_path(sample=sample))):
        return _open_local(folder.absolute(), revision)
    if isinstance(reference, Path) or not (is_name or REPO_NAME.fullmatch(name)):
        raise OpenFarmError(f"{text!r} is not a folder, a dataset name or owner/name[@revision]. Check the spelling.")
    if at and not attached:
        raise UsageError(f"{text} names no revision after the @. Add one, or leave the @ out.")
    if attached and revision and attached != revision:
        raise UsageError(f"{text} names one revision, and {revision} is another. Give only one.")
    revision = revision or attached or None
    return _open_locked(name, revision, sample) if is_name else open_on_hub(name, revision)


def open_pinned(name: str, revision: str | None = None, *, sample: bool = False) -> Release:
    """What an environment reads by default: the lock file's pin, or with no lock file, the earlier release."""
    is_unpinned = not (sample or settings.lock_path().exists() or _RELEASE_ID.fullmatch(revision or ""))
    if is_unpinned and (earlier := EARLIER_RELEASES.get(name)):
        try:
            return open_on_hub(earlier.repo, revision or earlier.commit)
        except OpenFarmError as error:
            raise OpenFarmError(
                f"{error}\nThat earlier release is the default because there is no {settings.lock_path()}. "
                f"{_how_to_pin(name, sample)}"
            ) from error
    return _open_locked(name, revision, sample)


def open_on_hub(repo: str, revision: str | None) -> Release:
    from data_contracts.releases import hub  # slow to import

    commit = hub.resolve_commit(repo, revision)
    files = hub.list_files(repo, commit)
    fetch = cache(partial(hub.fetch_file, repo, commit))
    if MANIFEST_FILE in files:
        return from_manifest(repo, commit, fetch)
    if earlier := open_earlier(repo, commit, shards_by_split(files), fetch):
        return earlier
    raise _not_a_release(f"{repo}@{commit}")


def _open_locked(name: str, revision: str | None, sample: bool) -> Release:
    lock = settings.lock_path(sample=sample)
    pins = read_pins(lock)
    pin = pins.get(name)
    if revision and _RELEASE_ID.fullmatch(revision):
        # A release id names the same bytes wherever they lie, and the home is nearest.
        if pin and pin.repo and pin.release == revision and not _built_folder(name, revision).is_dir():
            return _open_published(name, pin, lock)
        return _open_built(name, revision, sample)
    if pin is None:
        if pins and name not in EARLIER_RELEASES:
            raise OpenFarmError(f"{lock} pins no dataset {name!r}. {suggest(name, pins)}")
        if not (sample or lock.exists()):
            raise OpenFarmError(
                f"There is no {lock}, so nothing pins {name}. {_how_to_pin(name, sample)} "
                "If you have a lock file, copy it there or set OPENFARM_LOCK."
            )
        raise OpenFarmError(f"{lock} pins no release of {name}. {_how_to_pin(name, sample)}")
    if revision and revision != pin.commit:
        if pin.repo is None:
            raise OpenFarmError(f"{name} is not published, so it has no revision {revision}. Leave the revision out.")
        return open_on_hub(pin.repo, revision)
    return _open_published(name, pin, lock) if pin.repo else _open_built(name, str(pin.release), sample)


def _open_published(name: str, pin: Pin, lock: Path) -> Release:
    release = open_on_hub(str(pin.repo), pin.commit)
    if pin.release not in (None, release.release_id):
        raise OpenFarmError(
            f"{lock} pins {name} to the release {pin.release}, but {pin.repo}@{pin.commit} holds "
            f"{release.release_id or 'no manifest'}. Restore the lock file from version control, or publish again."
        )
    return release


def _built_folder(name: str, release_id: str) -> Path:
    return settings.release_folder(settings.home(), name, release_id)


def _open_built(name: str, release_id: str, sample: bool) -> Release:
    folder = _built_folder(name, release_id)
    if not folder.is_dir():
        build = f"python -m pipelines build {name}{' --sample' if sample else ''}"
        raise OpenFarmError(
            f"The release {release_id} of {name} is not in {settings.home()}. Check OPENFARM_HOME, or run `{build}`. "
            "If it was built on another machine, publish it there and copy the lock file again."
        )
    release = open_folder(folder)
    if release.release_id != release_id:
        raise OpenFarmError(f"{folder / MANIFEST_FILE} was changed or damaged. Build the release again.")
    return release


def _open_local(folder: Path, revision: str | None) -> Release:
    if (folder / MANIFEST_FILE).is_file():
        release = open_folder(folder)
    else:
        splits = shards_by_split(path.relative_to(folder).as_posix() for path in folder.glob("data/*.parquet"))
        digests = "".join(f"{file_digest(folder / name)} {name}\n" for names in splits.values() for name in names)
        if (earlier := open_earlier(str(folder), sha256(digests), splits, folder.joinpath)) is None:
            raise _not_a_release(folder)
        release = earlier
    if revision and revision != release.revision:
        raise OpenFarmError(f"{folder} holds the revision {release.revision}, not {revision}. Name another folder.")
    return release


def _not_a_release(where: object) -> OpenFarmError:
    return OpenFarmError(
        f"{where} is not a release: it has no {MANIFEST_FILE}, nor the columns of an earlier OpenFARM dataset. "
        "Name what `build` or `publish` printed."
    )


def _how_to_pin(name: str, sample: bool) -> str:
    if sample:
        return f"Run `python -m pipelines build {name} --sample`."
    hint = ", or add --sample for the synthetic one" if name in read_pins(settings.lock_path(sample=True)) else ""
    return f"Run `python -m pipelines build {name}`{hint}."
