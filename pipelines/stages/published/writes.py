"""Changes a repository on the Hub. Each call can be made again after a failure without doing its work twice."""

from functools import partial

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi

from data_contracts.errors import OpenFarmError
from data_contracts.releases.hub_calls import HubError, call_hub
from data_contracts.releases.release import Release
from pipelines.stages.published.plan import Plan, make_plan


def create_repository(repo: str, *, public: bool) -> None:
    create = partial(HfApi().create_repo, repo, repo_type="dataset", private=not public, exist_ok=True)
    call_hub(f"create {repo}", create)


def commit_release(release: Release, plan: Plan) -> str:
    """Make one commit on the planned head, and return the hash of a commit that holds the release."""
    api, repo = HfApi(), plan.repo
    additions = [CommitOperationAdd(name, release.fetch(name)) for name in plan.upload]
    # Uploads change nothing until a commit names them. The comment stands in for the repository's own .gitignore,
    # by which the library would silently leave files out of that commit.
    upload = partial(api.preupload_lfs_files, repo, additions, repo_type="dataset", gitignore_content="# nothing\n")
    call_hub(f"upload to {repo}", upload, attempts=1)
    was_tried = False

    def commit() -> str:
        nonlocal was_tried
        if was_tried and (landed := _landed(release, plan)):
            return landed
        was_tried = True
        return api.create_commit(
            repo,
            [*additions, *(CommitOperationDelete(name, is_folder=False) for name in plan.delete)],
            repo_type="dataset",
            parent_commit=plan.head,
            commit_message=f"Publish {release.contract.name} {str(release.release_id)[:12]}",
            commit_description=f"Release {release.release_id}",
        ).oid

    try:
        return call_hub(f"commit to {repo}", commit)
    except HubError:
        if landed := _landed(release, plan):
            return landed
        raise


def _landed(release: Release, plan: Plan) -> str | None:
    """Return the head commit if it holds the release. A commit that failed or timed out may still have been applied."""
    try:
        now = make_plan(release, plan.repo)
    except HubError as error:
        raise OpenFarmError(f"The commit to {plan.repo} failed, but may have been applied. {error}") from error
    if not now.needs_commit:
        return now.head
    if now.head != plan.head:
        raise OpenFarmError(
            f"Someone else moved the head of {plan.repo} from {plan.head} to {now.head}, so nothing was committed. "
            "Look at their change, then run the command again."
        )
    return None


def create_tag(repo: str, commit: str, tag: str) -> None:
    create = partial(HfApi().create_tag, repo, tag=tag, revision=commit, repo_type="dataset", exist_ok=True)
    call_hub(f"tag {repo}@{commit} as {tag}", create)


def make_public(repo: str) -> None:
    call_hub(f"make {repo} public", partial(HfApi().update_repo_settings, repo, private=False, repo_type="dataset"))
