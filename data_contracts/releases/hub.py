"""Reads datasets on the Hugging Face Hub, always by full commit hash. What was read once can be read offline."""

import re
from contextlib import suppress
from functools import partial
from pathlib import Path

from huggingface_hub import HfApi, RepoFile, constants, hf_hub_download, is_offline_mode, try_to_load_from_cache
from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]

from data_contracts.errors import OpenFarmError, UsageError
from data_contracts.releases.hub_calls import HubError, NotOnHub, call_hub
from data_contracts.support.console import say
from data_contracts.support.files import file_digest, sha256, write_atomically
from data_contracts.support.stored import Frozen, from_json, to_json

_COMMIT = re.compile(r"[0-9a-f]{40}")


class RemoteFile(Frozen):
    size: int
    sha256: str | None = None
    """The Hub lists a hash only for files in its large-file storage, as all Parquet is."""

    def matches(self, path: Path) -> bool:
        return path.stat().st_size == self.size and (self.sha256 is None or self.sha256 == file_digest(path))


class _Listing(Frozen):
    format_version: int = 1
    files: dict[str, RemoteFile]


def require_repo(name: str) -> None:
    with suppress(ValueError):
        validate_repo_id(name)
        if "/" in name:
            return
    raise UsageError(f"{name!r} is not a Hub repository. Write OWNER/NAME, in letters, digits, '-', '_' and '.'.")


def look_up(repo: str, revision: str | None = None) -> tuple[str, bool]:
    """Ask the Hub, and never the cache, for a revision's full hash and whether the repository is public."""
    require_repo(repo)
    info = call_hub(f"look up {repo}@{revision or 'main'}", partial(HfApi().dataset_info, repo, revision=revision))
    commit = info.sha or ""
    if not _COMMIT.fullmatch(commit) or (revision and _COMMIT.fullmatch(revision) and commit != revision):
        raise HubError(f"Asked for {repo}@{revision or 'main'}, the Hub names {commit!r}. Check HF_ENDPOINT.")
    return commit, not info.private


def resolve_commit(repo: str, revision: str | None) -> str:
    """Return the full hash of a branch, tag or commit, or of the main branch for None."""
    require_repo(repo)
    revision = revision or "main"
    if _COMMIT.fullmatch(revision) and _cached_listing(repo, revision):
        return revision
    note = _notes(repo) / f"{sha256(revision)}.ref"
    last_seen = note.read_text(encoding="ascii", errors="replace") if note.is_file() else ""
    # A branch may have moved, so its last commit stands in only for a user who has chosen to be offline.
    if is_offline_mode() and _COMMIT.fullmatch(last_seen):
        say(f"HF_HUB_OFFLINE is set: {repo}@{revision} was {last_seen} when last seen.")
        return last_seen
    try:
        commit, _ = look_up(repo, revision)
    except HubError as error:
        if error.retry_after_s is None or not _COMMIT.fullmatch(last_seen):
            raise
        raise HubError(f"{error} It was {last_seen} when last seen: name that commit to use the cache.") from error
    if commit not in (revision, last_seen):
        _keep(note, commit.encode())
    return commit


def earlier_commits(repo: str, commit: str) -> list[str]:
    """Return the hashes of the commits before this one, the latest first."""
    list_commits = partial(HfApi().list_repo_commits, repo, repo_type="dataset", revision=commit)
    listed = call_hub(f"list the commits of {repo}", list_commits)
    return [entry.commit_id for entry in listed if entry.commit_id != commit]


def describe_files(repo: str, commit: str) -> dict[str, RemoteFile]:
    if listing := _cached_listing(repo, commit):
        return listing.files

    def list_all_pages() -> dict[str, RemoteFile]:
        return {
            entry.path: RemoteFile(size=entry.size, sha256=entry.lfs.sha256 if entry.lfs else None)
            for entry in HfApi().list_repo_tree(repo, recursive=True, revision=commit, repo_type="dataset")
            if isinstance(entry, RepoFile)
        }

    files = call_hub(f"list the files of {repo}@{commit}", list_all_pages, attempts=1)
    # A gated repository masks its hashes until access is granted.
    if not any("*" in (file.sha256 or "") for file in files.values()):
        _keep(_notes(repo) / f"{commit}.json", to_json(_Listing(files=files)))
    return files


def fetch_file(repo: str, commit: str, name: str) -> Path:
    """Return the path of a file in the Hugging Face cache, after fetching it if it is missing or damaged."""
    what = f"{name} of {repo}@{commit}"
    if (listed := describe_files(repo, commit).get(name)) is None:
        raise NotOnHub(f"{repo}@{commit} has no file {name}. Name a revision that has it.")
    cached = try_to_load_from_cache(repo, name, revision=commit, repo_type="dataset")
    if damaged := isinstance(cached, str):
        if listed.matches(Path(cached)):
            return Path(cached)
        say(f"warning: the cached copy of {what} was changed or damaged.")
    download = partial(hf_hub_download, repo, name, repo_type="dataset", revision=commit)
    path = Path(call_hub(f"download {what}", partial(download, force_download=damaged)))
    # Commits share cached content, so the first download may only have linked to a damaged copy.
    if not listed.matches(path):
        path = Path(call_hub(f"download {what}", partial(download, force_download=True)))
        if not listed.matches(path):
            raise HubError(f"{what} arrived with other content than the Hub lists. Run the command again later.")
    return path


def _notes(repo: str) -> Path:
    """Return our folder inside the repository's cache, which is copied and deleted with the repository's files."""
    return Path(constants.HF_HUB_CACHE, f"datasets--{repo.replace('/', '--')}", "openfarm")


def _cached_listing(repo: str, commit: str) -> _Listing | None:
    """Return a commit's saved list of files, without which a cache with some shards could pass for a whole split."""
    path = _notes(repo) / f"{commit}.json"
    try:
        return from_json(_Listing, path.read_bytes(), path, "")
    except (OSError, OpenFarmError):
        return None


def _keep(path: Path, data: bytes) -> None:
    with suppress(OSError):  # a shared cache may be read-only
        write_atomically(path, data, durable=False)
