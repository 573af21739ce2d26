"""Holds the models that give labels: baselines, controls, probes, files of results and a user's object."""
