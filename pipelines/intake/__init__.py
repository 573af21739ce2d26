"""Reads researchers' tables, annotations and media folders for `build`, `init` and `audit`."""
