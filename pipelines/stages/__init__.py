"""Holds the steps of a build as plain functions: source, records, media, splits, release and published."""
