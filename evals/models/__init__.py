"""What can be scored: chat endpoints, baselines, probes, files of results and a user's own object."""
