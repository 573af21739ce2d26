"""Releases: the manifest, the lock file, rows, the Hub, and how a reference is resolved."""
