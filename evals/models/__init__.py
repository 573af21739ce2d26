"""What can be scored: chat endpoints and baselines."""
