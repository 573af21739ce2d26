"""Scoring a model on a release: environments, runner, statistics and reports."""
