"""Finds and reads releases: the manifest, the lock file, the rows and the Hugging Face Hub."""
