"""Holds small tools that `pipelines` and `evals` both use."""
