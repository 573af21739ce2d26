"""Reads researchers' files as they keep them. `build`, `init` and `audit` all read through this package."""
