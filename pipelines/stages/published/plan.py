"""Works out what publishing a release would change in a repository, and changes nothing."""

from dataclasses import dataclass

from data_contracts.releases import hub
from data_contracts.releases.hub_calls import NotOnHub
from data_contracts.releases.manifest import MANIFEST_FILE
from data_contracts.releases.release import Release
from data_contracts.support.files import file_digest

_SHARD_FOLDER = "data/"


@dataclass(frozen=True)
class Plan:
    repo: str
    head: str | None
    """This is the latest commit, or None if the repository does not exist."""
    is_public: bool
    upload: list[str]
    delete: list[str]
    others: list[str]
    """These files, such as a licence, belong to no release and are left alone."""
    has_data: bool

    @property
    def needs_commit(self) -> bool:
        return bool(self.upload or self.delete)


def make_plan(release: Release, repo: str) -> Plan:
    """Compare a release with the head of a repository, as it is now."""
    assert release.manifest is not None
    wanted = {MANIFEST_FILE: release.release_id, **release.manifest.files}
    try:
        head, is_public = hub.look_up(repo)
    except NotOnHub:
        return Plan(repo, head=None, is_public=False, upload=sorted(wanted), delete=[], others=[], has_data=False)
    present = hub.describe_files(repo, head)

    def digest(name: str) -> str:
        return present[name].sha256 or file_digest(hub.fetch_file(repo, head, name))

    extra = sorted(present.keys() - wanted.keys() - {".gitattributes"})
    return Plan(
        repo,
        head,
        is_public,
        upload=[name for name in sorted(wanted) if name not in present or digest(name) != wanted[name]],
        delete=[name for name in extra if name.startswith(_SHARD_FOLDER)],
        others=[name for name in extra if not name.startswith(_SHARD_FOLDER)],
        has_data=any(name == MANIFEST_FILE or name.startswith(_SHARD_FOLDER) for name in present),
    )
