"""Holds the types that pass between the stages, the cache and the home folder."""
