"""Checks the probabilities that a user's file or object gives."""

from collections.abc import Sequence

from evals.models.model import Prediction

# Probabilities that were rounded to two decimals do not add up to exactly 1.
_ROUNDING = 0.0051
_LEAST_TOLERANCE = 0.02


def checked_scores(scores: dict[str, float]) -> dict[str, float]:
    """Return the scores if they are probabilities, and raise `ValueError` if not."""
    tolerance = max(_LEAST_TOLERANCE, _ROUNDING * len(scores))
    if not all(0 <= score <= 1 for score in scores.values()) or abs(sum(scores.values()) - 1) > tolerance:
        raise ValueError("its numbers are not probabilities from 0 to 1 that add up to 1")
    return scores


def disagreement(predictions: Sequence[Prediction], allowed: float = 0.5) -> str | None:
    """Return a clause if more than the `allowed` share of the labels are not their row's most probable one."""
    others = sum(bool(scores and scores.get(label, 0) < max(scores.values())) for label, scores in predictions)
    if others <= allowed * len(predictions):
        return None
    return f"the prediction is not the most probable label in {others / len(predictions):.0%} of the rows"
