"""The paired difference between two runs, with its interval over groups."""
