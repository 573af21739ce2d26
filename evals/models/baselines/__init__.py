"""Holds the baselines, and the controls, which see how a row was recorded but not the animal."""
