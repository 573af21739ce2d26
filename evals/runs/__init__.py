"""Defines the records of a run, and stores them in its folder."""
