"""A task is rows, what a model is given of each, and their labels."""
