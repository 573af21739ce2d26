"""Runs the steps of publishing in order. The pin comes last, so it never names a commit that was not read back."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import get_token

from data_contracts.errors import Flag, OpenFarmError, list_some
from data_contracts.releases.hub_calls import require_token
from data_contracts.releases.lock import Pin, editing_pins, read_pins
from data_contracts.releases.references import open_on_hub
from data_contracts.releases.release import Release
from data_contracts.support.console import say
from pipelines.leakage.gates import require_gates
from pipelines.stages.published import refusals, writes
from pipelines.stages.published.plan import Plan, make_plan


@dataclass(frozen=True)
class Published:
    repo: str
    commit: str | None
    """This is None after a dry run that would have made a commit."""
    changes: tuple[str, ...]

    def describe(self, *, dry_run: bool) -> str:
        where = f"{self.repo}@{self.commit}"
        if not self.changes:
            return f"already at {where}; {'nothing would change there' if dry_run else 'recorded in the lock file'}"
        title = (
            f"publishing to {self.repo} would" if dry_run else f"published {where}, and recorded it in the lock file"
        )
        return "\n".join([title, *(f"  {change}" for change in self.changes)])


def publish_release(
    release: Release,
    repo: str,
    *,
    lock_path: Path,
    public: bool = False,
    tag: str | None = None,
    allow: Collection[str] = (),
    dry_run: bool = False,
    confirm_public: Callable[[Sequence[str]], bool] = lambda columns: True,
) -> Published:
    """Make the head of `repo` hold `release`, and pin that commit. After any failure, call it again.

    `confirm_public` is asked once the free-text columns that would become public have been named.
    """
    name = release.contract.name
    refusals.check_arguments(repo, tag, allow)
    refusals.check_source(release, allow)
    read_pins(lock_path)  # a damaged lock file should stop us before the commit, and not after it
    if not dry_run:
        require_token(f"publish to {repo}")
    require_gates(release)

    def checked_plan() -> Plan:
        plan = make_plan(release, repo)
        refusals.check_repository(release, plan, public=public, tag=tag, allow=allow)
        return plan

    plan = checked_plan()
    new_tag = tag if tag and not (plan.head and refusals.tagged_commit(repo, tag)) else None
    changes = _describe(plan, public, new_tag)
    if plan.others:
        say(f"note: {repo} also holds {list_some(plan.others)}, which is no part of the release and stays as it is.")
    if public and (plan.needs_commit or not plan.is_public):
        _review_free_text(release, (lambda columns: True) if dry_run else confirm_public)
    if dry_run:
        if plan.head is None and not get_token():
            say(f"note: there is no token, so {repo} would look missing if it were private.")
        return Published(repo, None if plan.needs_commit else plan.head, changes)

    if plan.head is None:
        writes.create_repository(repo, public=public)
        plan = checked_plan()  # for the parent commit, and in case someone else created it first
    if plan.head is None:
        raise OpenFarmError(f"{repo} was created, but the token cannot read it. Use one that can read and write.")
    commit = plan.head
    if plan.needs_commit:
        say(f"{name}: uploading {len(plan.upload)} files to {repo}")
        commit = writes.commit_release(release, plan)
    _read_back(release, repo, commit)
    if new_tag:
        writes.create_tag(repo, commit, new_tag)
        if (tagged := refusals.tagged_commit(repo, new_tag)) != commit:
            raise OpenFarmError(f"Someone else made {repo}@{new_tag} name {tagged} meanwhile. Choose a new tag.")
    if public and not plan.is_public:
        writes.make_public(repo)
    with editing_pins(lock_path) as pins:
        pins[name] = Pin(release=release.release_id, repo=repo, commit=commit)
    return Published(repo, commit, changes)


def _describe(plan: Plan, public: bool, new_tag: str | None) -> tuple[str, ...]:
    changes = [] if plan.head else [f"create the repository, {'public' if public else 'private'}"]
    if plan.needs_commit and plan.has_data:
        changes.append(f"take the place of the data at {plan.head}, which stays readable there")
    changes += [f"upload {name}" for name in plan.upload] + [f"delete {name}" for name in plan.delete]
    if new_tag:
        changes.append(f"tag the commit {new_tag}")
    if public and plan.head and not plan.is_public:
        changes.append("make the repository public, with all its earlier commits")
    return tuple(changes)


def _review_free_text(release: Release, confirm: Callable[[Sequence[str]], bool]) -> None:
    if columns := [column.name for column in release.contract.columns if column.free_text]:
        say(
            f"warning: these columns of {release.contract.name} are free text and may name people. "
            f"Read them in {release.location} before they go public: {', '.join(columns)}"
        )
        if not confirm(columns):
            raise OpenFarmError("Nothing was published. Leave out ", Flag("--public"), " to publish privately.")


def _read_back(release: Release, repo: str, commit: str) -> None:
    """Open the commit as any reader would. This also fills the cache, so the pin works offline at once."""
    assert release.manifest is not None
    try:
        published = open_on_hub(repo, commit)
        if published.release_id != release.release_id:
            raise OpenFarmError(f"It holds the release {published.release_id}. Run the command again.")
        for name in release.manifest.files:
            published.checked_file(name)
    except OpenFarmError as error:
        cause = f"{repo}@{commit} was not recorded in the lock file, as it could not be read back. "
        raise OpenFarmError(cause, *error.args) from error
