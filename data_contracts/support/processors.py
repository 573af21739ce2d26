"""Counts the processors that a build or a run may use."""


def processors() -> int:
    """Return how many processors this process may use. joblib reads its affinity and a container's CPU limit."""
    from joblib import cpu_count

    return int(cpu_count())
