"""Looks for leakage in a dataset, whoever made it."""
