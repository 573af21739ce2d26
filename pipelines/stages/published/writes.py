"""The calls that change a repository. Each can be made again after a failure without doing its work twice."""

from functools import partial

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi

from data_contracts.errors import OpenFarmError
from data_contracts.releases.hub_calls import ATTEMPTS, HubError, call_hub, wait_before_retry
from data_contracts.releases.release import Release
from pipelines.stages.published.plan import Plan, make_plan


def create_repository(repo: str, *, public: bool) -> None:
    create = partial(HfApi().create_repo, repo, repo_type="dataset", private=not public, exist_ok=True)
    call_hub(f"create {repo}", create)


def commit_release(release: Release, plan: Plan) -> str:
    """Make one commit on the planned head, and return the hash of a commit that holds the release."""
    api, repo, purpose = HfApi(), plan.repo, f"commit to {plan.repo}"
    additions = [CommitOperationAdd(name, release.fetch(name)) for name in plan.upload]
    # Uploads change nothing until a commit names them. The comment stands in for the repository's own .gitignore,
    # by which the library would silently leave files out of that commit.
    upload = partial(api.preupload_lfs_files, repo, additions, repo_type="dataset", gitignore_content="# nothing\n")
    call_hub(f"upload to {repo}", upload, attempts=1)

    def commit() -> str:
        return api.create_commit(
            repo,
            [*additions, *(CommitOperationDelete(name, is_folder=False) for name in plan.delete)],
            repo_type="dataset",
            parent_commit=plan.head,
            commit_message=f"Publish {release.contract.name} {str(release.release_id)[:12]}",
            commit_description=f"Release {release.release_id}",
        ).oid

    attempt = 1
    while True:
        try:
            return call_hub(purpose, commit, attempts=1)
        except HubError as error:
            may_retry = error.retry_after_s is not None and attempt < ATTEMPTS
            if may_retry:
                wait_before_retry(purpose, error.retry_after_s or 0, attempt)
            if landed := _landed(release, plan):
                return landed
            if not may_retry:
                raise
        attempt += 1


def _landed(release: Release, plan: Plan) -> str | None:
    """The head, if it holds the release: a commit that failed or timed out may still have been applied."""
    try:
        now = make_plan(release, plan.repo)
    except HubError as error:
        raise HubError(f"The commit to {plan.repo} failed, but may have been applied. {error}") from error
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
