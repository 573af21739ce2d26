"""Computes the metrics, their intervals over groups, the baselines beside them, and the summary."""
