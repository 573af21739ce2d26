"""Reading datasets on the Hugging Face Hub, always by full commit hash."""

from pathlib import Path

from huggingface_hub import HfApi, hf_hub_download


def resolve_commit(repo: str, revision: str | None) -> str:
    """The full hash of a branch, tag or commit; of the main branch for None."""
    return str(HfApi().dataset_info(repo, revision=revision).sha)


def list_files(repo: str, commit: str) -> list[str]:
    return sorted(HfApi().list_repo_files(repo, repo_type="dataset", revision=commit))


def fetch_file(repo: str, commit: str, name: str) -> Path:
    return Path(hf_hub_download(repo, name, repo_type="dataset", revision=commit))
