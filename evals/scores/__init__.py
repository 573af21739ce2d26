"""Metrics, and their intervals over groups of rows."""
