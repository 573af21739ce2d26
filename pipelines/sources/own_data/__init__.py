"""Datasets of the user's own: a TOML file, a table and a folder, turned into a source like any other."""
