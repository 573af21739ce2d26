"""Scores a model on a release, and reports the scores."""

from evals.api import evaluate
from evals.tasks.input import Input

__all__ = ["Input", "evaluate"]
