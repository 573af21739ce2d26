"""Putting a release on the Hugging Face Hub: verify, plan, commit once, read back, pin."""

from pipelines.stages.published.publish_release import Published, default_repo, publish_release

__all__ = ["Published", "default_repo", "publish_release"]
