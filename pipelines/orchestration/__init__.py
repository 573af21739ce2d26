"""Connects the stages to Dagster, with its resources and one factory for every dataset's assets."""
