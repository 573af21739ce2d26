"""Running a model on an environment: planning the requests, making them, and keeping every reply."""
