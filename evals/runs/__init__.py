"""A run's folder on disk, and the records in it."""
