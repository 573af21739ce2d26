"""Putting a release on the Hugging Face Hub: verify, plan, commit once, read back, pin."""
