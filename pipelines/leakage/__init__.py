"""Finds leaks: checks a release, searches for near copies, and tells what changed side between releases."""
