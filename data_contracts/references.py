"""From what a user typed to a release. A reference that cannot be honoured is an error, never a fallback."""

from functools import partial
from pathlib import Path

from data_contracts import settings
from data_contracts.errors import OpenFarmError
from data_contracts.lock import read_pins
from data_contracts.release import Release, from_manifest, open_folder


def open_release(reference: str | Path, revision: str | None = None, *, sample: bool = False) -> Release:
    """Open a dataset name from the lock file, a folder, or `owner/name[@revision]`."""
    if str(reference) in read_pins(settings.lock_path(sample=sample)):
        return open_pinned(str(reference), revision, sample=sample)
    if Path(reference).is_dir():
        return open_folder(Path(reference))
    if "/" not in str(reference):
        return open_pinned(str(reference), revision, sample=sample)
    from data_contracts import hub

    repo, _, attached = str(reference).partition("@")
    commit = hub.resolve_commit(repo, revision or attached or None)
    return from_manifest(repo, commit, partial(hub.fetch_file, repo, commit))


def open_pinned(name: str, revision: str | None = None, *, sample: bool = False) -> Release:
    """Open what the lock file pins for a dataset name."""
    lock = settings.lock_path(sample=sample)
    pin = read_pins(lock).get(name)
    if pin is None or pin.release is None:
        flag = " --sample" if sample else ""
        raise OpenFarmError(f"{lock} pins no release of {name}. Run `python -m pipelines build {name}{flag}`.")
    return open_folder(settings.release_folder(settings.home(), name, pin.release))
