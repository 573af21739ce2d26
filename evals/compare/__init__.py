"""Compares two runs on the same rows, with an interval over groups."""
