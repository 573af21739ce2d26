"""Scoring a model on a release: environments, models, runner, statistics and reports."""

from evals.api import evaluate
from evals.tasks.input import Input

__all__ = ["Input", "evaluate"]
